description: >-
  One row per night, list and sampled member, kept until the list's horizon ends.
kind: working
key: [run_as_of, list_name, member_id]
columns:
  run_as_of:
    type: date
    required: true
    description: The as-of date of the run that published the list.
  horizon_ends_on:
    type: date
    required: true
    description: The first day after its horizon.
  list_name:
    type: text
    required: true
    values: [recommendations, new_hotel_recommendations]
    description: The table that held it.
  member_id:
    type: text
    required: true
    description: The member.
  hotel_ids:
    type: list of text
    required: true
    description: The hotels, best first.
  expected_hits:
    type: double
    required: true
    description: The sum of their scores.
