description: >-
  One row per text that AWILDA followed, with its topics as they stood when it came. CoAWILDA reads it.
kind: working
key: [text_number]
columns:
  text_number:
    type: int
    required: true
    min: 0
    description: From 0, in order of time.
  hotel_index:
    type: int
    required: true
    references: hotels.hotel_index
    description: The hotel that the text is about.
  day:
    type: int
    required: true
    description: When it was written, in days from 1970-01-01.
  topics:
    type: list of float
    required: true
    description: The share of the text that each topic has.
checks:
  topics are numbers: SELECT 1 FROM streamed_topics WHERE NOT isfinite(list_sum(topics))
