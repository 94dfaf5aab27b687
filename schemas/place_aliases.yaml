description: >-
  One row per other name of a place, such as its id on the site of one language.
kind: input
key: [level, alias]
columns:
  level:
    type: text
    required: true
    values: [region, destination, city, hotel]
    description: The kind of place.
  alias:
    type: text
    required: true
    description: What searches call it.
  target:
    type: text
    required: true
    description: The hotel's id, or the place's name as in hotels. Not another alias.
