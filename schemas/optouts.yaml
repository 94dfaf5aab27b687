description: >-
  One row per opt-out that any command has seen, by member id, by a hash of the address, or by both. It outlives input
  files, runs and rollbacks.
kind: output
columns:
  member_id:
    type: text
    description: The member. Null if only the address is known, or the member was erased.
  address_hash:
    type: text
    description: A hash of the address, made with the warehouse's secret key.
  kind:
    type: text
    required: true
    values: [suppression, no_consent, lifted]
    description: >-
      suppression (holds until it is lifted), no_consent (anything but a yes in members, which holds until a newer yes)
      or lifted (a suppression that no longer holds).
  source:
    type: text
    description: The name of the file in which it was first seen.
  seen_at:
    type: timestamp
    required: true
    description: When a suppression was stored or lifted, or when the newest members file with the no was first read.
  written_at:
    type: timestamp
    description: For no_consent, when the newest members file with the no was written.
  as_of:
    type: date
    description: For no_consent, the latest as-of date for which the no was read.
