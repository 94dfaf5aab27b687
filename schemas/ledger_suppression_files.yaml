description: >-
  One row per suppressions file that a run or an export has seen. An export stops if one is gone and was not retired.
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
    description: When `nextstay campaign retire` let it go. Seeing it after that makes it required again.
  had_rows:
    type: bool
    description: Whether an export has found rows in it since it was last retired. If so, finding none stops an export.
