description: >-
  One row per major venue that has an event.
kind: output
key: [venue_id]
columns:
  venue_id:
    type: text
    required: true
    description: The venue's id, which it keeps from night to night.
  name:
    type: text
    required: true
    description: Its name.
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
  capacity:
    type: int
    min: 0
    description: How many people it holds.
  language_count:
    type: int
    min: 0
    description: In how many languages Wikipedia describes it.
  reach_km:
    type: double
    min: 0
    description: Hotels up to this far away are in its reach. Null when no hotel is near.
