description: >-
  One row per search on the group's site before the as-of date, as the input has it. Searchers need not be members. Join place_names to fold aliases.
kind: input
columns:
  member_id:
    type: text
    required: true
    description: Who searched.
  searched_at:
    type: timestamp
    required: true
    description: When.
  level:
    type: text
    required: true
    values: [region, destination, city, hotel]
    description: The kind of place. A look at a hotel's page is a search for that hotel.
  target:
    type: text
    required: true
    description: The hotel's id, the place's name as in hotels (in any letter case), or an alias of either.
  check_in:
    type: date
    description: The day of arrival that was asked for.
