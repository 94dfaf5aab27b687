description: >-
  One row per member, meaning everyone in the members file or with a booking before the as-of date.
kind: input
key: [member_id]
not_empty: true
columns:
  member_id:
    type: text
    required: true
    description: The member's id.
  country:
    type: text
    description: The country of residence.
  gender:
    type: text
    description: The gender, in lower case.
  birth_date:
    type: date
    description: The date of birth.
  language:
    type: text
    description: The language of the member's emails.
  tier:
    type: text
    description: The loyalty tier.
  email:
    type: text
    private: true
    description: The address.
  email_consent:
    type: bool
    private: true
    description: Whether the member agreed to marketing email. Unknown is no.
  is_listed:
    type: bool
    required: true
    derived: true
    description: Whether the member is in the members file, not only in the bookings.
