version: 2

sources:
  - name: nextstay
    database: nextstay
    schema: main
    tables:
      - name: hotels
      - name: live_run
      - name: recommendations

models:
  - name: first_choices
    description: For each hotel, the members whose list it leads.
    columns:
      - name: hotel_id
        data_tests: [unique, not_null]
