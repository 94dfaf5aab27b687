description: >-
  One row per suppressions file that release 0.1.0 saw. It is read once, to upgrade the warehouse, and no longer written.
kind: output
key: [file]
columns:
  file:
    type: text
    required: true
    description: Its path inside the input folder, without the ending that tells its format.
  seen_at:
    type: timestamp
    required: true
    description: When it was last seen.
  retired_at:
    type: timestamp
    description: When it was declared to be no longer needed.
  had_rows:
    type: bool
    description: Whether an export found rows in it after it was last retired.
