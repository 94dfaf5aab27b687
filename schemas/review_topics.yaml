description: >-
  One row per hotel, day and polarity that has a review or description with a known word: what those texts are about.
kind: working
key: [hotel_index, day, polarity]
columns:
  hotel_index:
    type: int
    required: true
    references: hotels.hotel_index
    description: The hotel.
  day:
    type: int
    required: true
    description: The day of the reviews, counted from 1970-01-01. -1 for undated reviews and for the description.
  polarity:
    type: int
    required: true
    min: -1
    max: 1
    description: 1 for ratings from 4, -1 for ratings up to 2, and 0 for those between and for the description.
  topics:
    type: list of float
    required: true
    description: For each topic_id, the sum of its shares of these texts. The list sums to the number of texts.
  words:
    type: list of int
    description: The numbers of the word stems that these texts use, each once for every text that uses it.
checks:
  topic_sums_are_numbers: SELECT * FROM review_topics WHERE NOT isfinite(list_sum(topics))
