description: >-
  One row, which says how the run's lists were ranked.
kind: working
not_empty: true
columns:
  models:
    type: list of text
    required: true
    description: The ranker's sources or, with the thesis's routing, each segment's model.
  purpose:
    type: text
    description: The horizon, and a hash of the features and settings. Only a night with the same purpose reuses the ranker.
  trained_as_of:
    type: date
    description: The ranker saw no booking from this day on.
  summary:
    type: text
    required: true
    description: As JSON, what it was trained on and how it did in validation.
  arrays:
    type: binary
    description: The ranker, as a NumPy archive without pickles. Null with the thesis's routing.
