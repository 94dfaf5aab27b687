description: >-
  One row per visitor of a location-based network and region that they checked in to.
kind: working
key: [visitor_key, region_index]
columns:
  visitor_key:
    type: long
    required: true
    min: 0
    description: A hash of the visitor's id, which gives visitors a fixed random order.
  region_index:
    type: int
    required: true
    references: grid_regions.region_index
    description: The region.
  first_day:
    type: int
    required: true
    description: The day of the first check-in there, counted from 1970-01-01, or -1 if one is undated.
