description: >-
  One row per member.
kind: output
key: [member_id]
not_empty: true
columns:
  member_id:
    type: text
    required: true
    references: members.member_id
    description: The member.
  cluster_id:
    type: int
    required: true
    min: 0
    description: The cluster whose models score the member. 0 means the models of everyone.
  segment:
    type: text
    required: true
    values: [inactive, rare, occasional, frequent]
    description: By stays booked, inactive (0), rare (1-3), occasional (4-30) or frequent (over 30).
  booking_count:
    type: int
    required: true
    min: 0
    description: Stays booked before the as-of date.
  last_booked_on:
    type: date
    description: The day of the latest of those bookings.
