description: >-
  One row per member or address that must get no email. A row needs member_id or email.
kind: input
columns:
  member_id:
    type: text
    private: true
    description: The member.
  email:
    type: text
    private: true
    description: The address.
  reason:
    type: text
    private: true
    description: Why, such as an unsubscribe or a bounce.
  suppressed_at:
    type: timestamp
    private: true
    description: Since when.
