description: >-
  One row per hotel and way in which its standing has clearly shifted, in the last drift.recent_days against the three such spans before. It rests on the members that the models of everyone train on. Seasons count as shifts.
kind: output
key: [hotel_id, shift]
columns:
  hotel_id:
    type: text
    required: true
    references: hotels.hotel_id
    description: The hotel.
  shift:
    type: text
    required: true
    values: [more_booked, less_booked, more_expected, less_expected]
    description: more_booked or less_booked compare its share of all stays. less_expected means that it is now booked by members for whom AdaIMF ranked it low, so it draws a new audience, and more_expected the reverse.
  value_before:
    type: double
    required: true
    min: 0
    max: 1
    description: The earlier share of stays or, for a shift in expectation, the mean position on its guests' lists, from 0 for the top to 1 for the bottom.
  value_now:
    type: double
    required: true
    min: 0
    max: 1
    description: The same in the recent days.
  guests_before:
    type: int
    required: true
    min: 0
    description: Sampled members who booked it in the earlier days.
  guests_now:
    type: int
    required: true
    min: 0
    description: Sampled members who booked it in the recent days.
  z_score:
    type: double
    required: true
    min: 0
    description: The size of the change, in standard errors.
