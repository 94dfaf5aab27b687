description: >-
  One row per size of audience, saying how the uplift model did on members of earlier sends whom it had not seen. Empty without a model.
kind: output
key: [audience_share]
columns:
  audience_share:
    type: double
    required: true
    min: 0
    max: 1
    description: The share of members that makes the cut.
  members:
    type: long
    required: true
    description: Members in the test.
  lift_by_uplift:
    type: double
    required: true
    description: How much the email raised the share who booked, among those with the highest predicted uplift.
  lift_by_bookings:
    type: double
    required: true
    description: The same among those who were likeliest to book anyway.
  gain_low:
    type: double
    required: true
    description: The lower end of the 95% interval of the first less the second. Campaigns use uplift only if it is above 0.
  gain_high:
    type: double
    required: true
    description: The upper end.
