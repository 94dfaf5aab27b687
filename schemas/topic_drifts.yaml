description: >-
  One row per change that AWILDA found in what the dated reviews are about or, without any, the descriptions of hotels as they opened.
kind: output
key: [drift_number]
columns:
  drift_number:
    type: int
    required: true
    min: 1
    description: From 1, in order of time.
  began_on:
    type: date
    required: true
    description: The date of the first text that ADWIN took to be of the new kind.
  detected_on:
    type: date
    required: true
    description: The date of the text at which the change was certain.
  text_count:
    type: int
    required: true
    min: 1
    description: The sampled texts from the one to the other.
  rising_words:
    type: text
    required: true
    description: The words that those texts use more than the ones before, the most telling first, separated by commas.
  falling_words:
    type: text
    required: true
    description: The words that they use less.
