description: >-
  One row per member, with what to expect of them within the horizon. Campaigns can filter on it.
kind: output
key: [member_id]
columns:
  member_id:
    type: text
    required: true
    references: members.member_id
    description: The member.
  booking_chance:
    type: float
    min: 0
    max: 1
    description: The chance that they book any hotel within the horizon. Null while there are too few bookings to learn it.
  expected_revenue:
    type: float
    min: 0
    description: >-
      That chance times what they spend in a horizon in which they book, in the reporting currency. The spend is their own
      over two years, drawn towards the typical one. Null without the chance, or if no booking has an amount.
  is_lapsing:
    type: bool
    required: true
    description: >-
      Whether they have had a stay, have none in the last 90 days or to come, and have not booked for over three times their
      mean gap between bookings (a year, after a single day of booking).
  uplift:
    type: float
    min: -1
    max: 1
    description: >-
      How much an email is predicted to raise their chance of booking within 14 days. Null until there are enough sends with
      a holdout. uplift_evidence says whether it is any good.
