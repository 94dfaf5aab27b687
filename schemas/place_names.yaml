description: >-
  One row per name or alias under which a hotel, or a place with hotels, can be searched for.
kind: working
key: [level, name]
columns:
  level:
    type: text
    required: true
    values: [region, destination, city, hotel]
    description: The kind of place.
  name:
    type: text
    required: true
    description: A search's target. Each spelling that searches use has its row.
  place_index:
    type: int
    required: true
    min: 0
    description: The place's number in this run. A hotel's is its hotel_index.
  place:
    type: text
    required: true
    description: The hotel's id, or the place's name as in hotels.
