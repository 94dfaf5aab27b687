description: >-
  One row per stay with a possible event. The event is a guess at the reason for the trip, and does not say that the member attended.
kind: output
key: [booking_id]
columns:
  member_id:
    type: text
    required: true
    references: members.member_id
    description: The member.
  booking_id:
    type: text
    required: true
    description: The stay.
  event_id:
    type: text
    required: true
    references: major_events.event_id
    description: The possible event that makes the member's events most alike.
  is_exact:
    type: bool
    required: true
    description: Whether the member's events are proven to be the most alike. False when the search ran out of budget.
  candidate_count:
    type: int
    required: true
    min: 1
    description: How many possible events the stay has.
  hotel_id:
    type: text
    description: The stay's hotel.
  check_in:
    type: date
    description: The stay's first day.
  check_out:
    type: date
    description: The stay's last day.
