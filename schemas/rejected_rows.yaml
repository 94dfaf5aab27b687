description: >-
  One row per input row that was not used. Addresses and birth dates are masked.
kind: output
columns:
  table_name:
    type: text
    required: true
    description: The input table.
  file:
    type: text
    required: true
    description: The file that holds the row, relative to the input folder.
  reason:
    type: text
    required: true
    description: Why it was not used, such as after_as_of, duplicate or unknown_hotel. docs/inputs.md lists the reasons.
  row_values:
    type: text
    required: true
    description: The row's values, as a JSON object.
