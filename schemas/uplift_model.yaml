description: >-
  One row, or none while earlier sends with a holdout are too few to learn from.
kind: working
columns:
  arrays:
    type: binary
    required: true
    description: The model's weights.
