description: >-
  One row per review written before the as-of date. Undated reviews count as always known.
kind: input
columns:
  hotel_id:
    type: text
    required: true
    references: hotels.hotel_id
    description: The hotel reviewed.
  rating:
    type: double
    min: 1
    max: 5
    description: From 1 (worst) to 5 (best). A review without one counts as neutral.
  text:
    type: text
    required: true
    description: What the guest wrote, with any email address masked.
  reviewed_at:
    type: timestamp
    description: When it was written.
  language:
    type: text
    description: Its language.
