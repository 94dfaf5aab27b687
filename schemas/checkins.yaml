description: >-
  One row per check-in on a location-based network before the as-of date. Visitors need not be members. Undated check-ins count as always known.
kind: input
columns:
  visitor_id:
    type: text
    required: true
    description: Who checked in.
  latitude:
    type: double
    required: true
    min: -90
    max: 90
    description: Degrees north.
  longitude:
    type: double
    required: true
    min: -180
    max: 180
    description: Degrees east.
  checked_in_at:
    type: timestamp
    description: When.
