description: >-
  One row per account that is not one person, such as an agency or a shared walk-in profile. Its rows stay in bookings, but no model learns from them, and it is not mailed.
kind: output
key: [member_id]
columns:
  member_id:
    type: text
    required: true
    references: members.member_id
    description: The account.
  reason:
    type: text
    required: true
    values: [overlapping_stays, booking_rate, setting]
    description: The rule that flagged it.
  detail:
    type: text
    required: true
    description: What the rule found, in words.
  booking_count:
    type: long
    required: true
    min: 0
    description: Its bookings when the night ran, cancelled ones too.
