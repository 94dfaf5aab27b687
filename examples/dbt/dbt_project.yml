name: hotel_marts
profile: hotel_marts
flags:
  send_anonymous_usage_stats: false
models:
  hotel_marts:
    +materialized: table
