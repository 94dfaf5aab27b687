description: >-
  One row per performer and rank. Performers are alike when the same members stay near their events.
kind: output
key: [performer, rank]
columns:
  performer:
    type: text
    required: true
    references: event_performers.performer
    description: The performer.
  rank:
    type: int
    required: true
    min: 1
    description: 1 is the most alike.
  neighbour:
    type: text
    required: true
    references: event_performers.performer
    description: The similar performer.
  similarity:
    type: float
    required: true
    min: -1
    max: 1
    description: The cosine of their factors.
