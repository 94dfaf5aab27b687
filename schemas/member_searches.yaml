description: >-
  One row per searcher, member or not, with their latest 500 searches for known places within search.history_days. The lists hold one item per search, oldest first.
kind: working
key: [member_id]
columns:
  member_id:
    type: text
    required: true
    description: Who searched.
  search_place:
    type: list of int
    required: true
    description: The place_index in place_names.
  search_second:
    type: list of long
    required: true
    description: When, in seconds from 1970-01-01.
  search_check_in_day:
    type: list of int
    required: true
    description: The day of arrival that was asked for, counted from 1970-01-01, or -1.
