description: >-
  One row per stay and possible event. The hotel is in the reach of the event's venue, and the event starts between the day before check-in and the day after check-out.
kind: output
key: [member_id, booking_id, event_id]
columns:
  member_id:
    type: text
    required: true
    description: The member.
  booking_id:
    type: text
    required: true
    description: The stay.
  event_id:
    type: text
    required: true
    references: major_events.event_id
    description: An event that could have been the reason for the stay.
