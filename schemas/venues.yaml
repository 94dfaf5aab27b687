description: >-
  One row per known venue, from the input files or a crawl.
kind: input
columns:
  name:
    type: text
    required: true
    description: The venue's name.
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
