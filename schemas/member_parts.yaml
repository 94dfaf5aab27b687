description: >-
  One row per boundary between the ranges of member ids that tasks work through. The first range has no row.
kind: working
key: [member_id]
columns:
  member_id:
    type: text
    required: true
    description: The first id of a range.
