description: >-
  One row per venue and rank. Venues are alike when the same members stay near their events.
kind: output
key: [venue_id, rank]
columns:
  venue_id:
    type: text
    required: true
    references: major_venues.venue_id
    description: The venue.
  rank:
    type: int
    required: true
    min: 1
    description: 1 is the most alike.
  neighbour_id:
    type: text
    required: true
    references: major_venues.venue_id
    description: The similar venue.
  similarity:
    type: float
    required: true
    min: -1
    max: 1
    description: The cosine of their factors.
