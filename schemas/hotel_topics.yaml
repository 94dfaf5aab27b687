description: >-
  One row per hotel, opinion and rank: what its reviews praise and criticise. A topic is praised when it fills more of the hotel's good reviews (rated from 4) than of its bad ones (up to 2), and criticised the other way round.
kind: output
key: [hotel_id, opinion, rank]
columns:
  hotel_id:
    type: text
    required: true
    references: hotels.hotel_id
    description: The hotel.
  opinion:
    type: text
    required: true
    values: [praised, criticised]
    description: Whether the topic marks its good reviews or its bad ones.
  rank:
    type: int
    required: true
    min: 1
    description: 1 for the topic that sets those reviews apart the most.
  topic_id:
    type: int
    required: true
    min: 0
    description: The topic. Topics are learnt anew in each run, so ids cannot be compared between runs.
  top_words:
    type: text
    required: true
    description: The words that mark the topic across all hotels, the most telling first, separated by commas.
  share:
    type: double
    required: true
    min: 0
    max: 1
    description: How much of the hotel's good reviews, or of its bad ones, is about the topic.
  review_count:
    type: int
    required: true
    min: 1
    description: The number of those reviews.
