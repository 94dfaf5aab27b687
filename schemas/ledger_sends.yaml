description: >-
  One row per exported send, voided ones included. A send is a campaign and a send date. The ledger outlives runs.
kind: output
key: [send_id]
columns:
  send_id:
    type: text
    required: true
    description: The send.
  campaign:
    type: text
    required: true
    description: The campaign's name, in lower case and with hyphens for spaces and punctuation.
  send_date:
    type: date
    required: true
    description: The day on which the email goes out.
  kind:
    type: text
    required: true
    description: The campaign's kind.
  priority:
    type: int
    required: true
    description: The campaign's priority. Higher wins.
  rules:
    type: text
    required: true
    description: The campaign's keys that decide who gets what, as a JSON object without the defaults.
  run_id:
    type: text
    required: true
    description: The run that the list was drawn from.
  exported_at:
    type: timestamp
    required: true
    description: When it was first exported.
  folders:
    type: list of text
    required: true
    description: Where its files were written.
  voided_at:
    type: timestamp
    description: When it was taken back. A voided send has no members and counts for nothing.
