description: >-
  One row per earlier night and list, saying how it did against the stays booked since. It is measured on up to about 10,000 members.
kind: output
key: [run_as_of, list_name]
columns:
  run_as_of:
    type: date
    required: true
    description: The as-of date of the run that published the list.
  list_name:
    type: text
    required: true
    values: [recommendations, new_hotel_recommendations]
    description: The table that held it.
  days_observed:
    type: int
    required: true
    min: 1
    description: Days of the horizon that have passed.
  is_final:
    type: bool
    required: true
    description: Whether the whole horizon has passed.
  member_count:
    type: int
    required: true
    description: Members in the sample.
  booker_count:
    type: int
    required: true
    description: Those who have booked since. For the list of new hotels, only new hotels count.
  hit_count:
    type: int
    required: true
    description: Listed hotels that were booked.
  expected_hit_count:
    type: double
    required: true
    description: How many the ranker's scores expected over the whole horizon.
  recall_at_10:
    type: double
    min: 0
    max: 1
    description: The mean over the members who booked.
  ndcg_at_10:
    type: double
    min: 0
    description: The mean over the members who booked.
  precision_at_10:
    type: double
    min: 0
    max: 1
    description: The mean over the members who booked.
  mrr_at_10:
    type: double
    min: 0
    max: 1
    description: The mean over the members who booked.
