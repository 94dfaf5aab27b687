description: >-
  One row per cluster and trained model.
kind: working
key: [cluster_id, model]
not_empty: true
columns:
  cluster_id:
    type: int
    required: true
    description: The cluster. 0 means everyone.
  model:
    type: text
    required: true
    description: The model's name.
  arrays:
    type: binary
    required: true
    description: The model, as a NumPy archive without pickles.
  member_count:
    type: int
    required: true
    description: Members that it was trained on.
  seconds:
    type: double
    required: true
    description: How long training took. What two models share counts for the first alone.
