description: >-
  One row, with what member_values needs to know about all members.
kind: working
columns:
  activity:
    type: binary
    description: The arrays of the model of who books. It is the ranker's, if that was trained.
  typical_spend:
    type: double
    min: 0
    description: What a member spends, on average, in a horizon in which they book.
