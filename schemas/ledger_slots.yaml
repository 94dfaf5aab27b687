description: >-
  One row per send, member and filled slot. For the campaign's holdout, it is what they would have been sent.
kind: output
key: [send_id, member_id, slot]
columns:
  send_id:
    type: text
    required: true
    references: ledger_sends.send_id
    description: The send.
  member_id:
    type: text
    required: true
    description: The member.
  is_holdout:
    type: bool
    required: true
    description: Whether the member was held out, and so never saw it.
  slot:
    type: int
    required: true
    min: 1
    description: 1 is the first in the email.
  hotel_id:
    type: text
    required: true
    description: The hotel.
  event_id:
    type: text
    description: The event shown with it.
  reason_code:
    type: text
    required: true
    description: The kind of reason, as the ranker or the campaign's kind chose it.
  reason_detail:
    type: text
    description: The hotel, brand or city that the reason names.
