description: >-
  One row per recent booking that moved a member to another of DOLORES's local models, since that one foresaw it better. It covers a sample of the members who booked lately (models.dolores.max_bookings). One booking is weak evidence, so read flows between models, or moves with a large gain in rank.
kind: output
key: [move_number]
columns:
  move_number:
    type: int
    required: true
    min: 1
    description: From 1, in order of time.
  member_id:
    type: text
    required: true
    references: members.member_id
    description: The member.
  moved_on:
    type: date
    required: true
    description: The day of the booking.
  hotel_id:
    type: text
    required: true
    references: hotels.hotel_id
    description: The hotel that was booked.
  from_model:
    type: int
    required: true
    min: 1
    description: The local model that the member left. These are learnt anew in each run, and are not the clusters of countries.
  to_model:
    type: int
    required: true
    min: 1
    description: The local model that the member joined.
  from_hotels:
    type: text
    required: true
    description: The names of the hotels with most guests in the model that was left.
  to_hotels:
    type: text
    required: true
    description: The same for the model that was joined.
  rank_before:
    type: int
    min: 1
    description: The hotel's rank for the member under the model that was left. Null if that would not have listed it.
  rank_after:
    type: int
    required: true
    min: 1
    description: Its rank under the model that was joined.
checks:
  a move is to a better model: SELECT 1 FROM member_moves WHERE from_model = to_model OR rank_after >= rank_before
