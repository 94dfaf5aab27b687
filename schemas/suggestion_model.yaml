description: >-
  One row, with the two search models and the hybrid that answer `nextstay suggest`.
kind: working
not_empty: true
columns:
  booking_count:
    type: int
    required: true
    description: The bookings that the hybrid's weights were learnt from.
  weights:
    type: numbers_by_name
    required: true
    description: Each term's weight for a member who is searching.
  arrays:
    type: binary
    required: true
    description: The models and weights, as a NumPy archive without pickles.
