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
  subscription:
    type: text
    private: true
    description: >-
      An email tool's word for the contact's state. A row that says subscribed, opted_in or never_subscribed, and gives
      no reason or time, is not an opt-out.
  unsubscribed_from_emails_at:
    type: timestamp
    private: true
    description: Braze's column. In a file that has it, a row that leaves it empty and gives no other cause is not an opt-out.
