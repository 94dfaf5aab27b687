description: >-
  One row per hotel and night.
kind: input
key: [hotel_id, date]
columns:
  hotel_id:
    type: text
    required: true
    references: hotels.hotel_id
    description: The hotel.
  date:
    type: date
    required: true
    description: The night.
  rooms_available:
    type: int
    required: true
    description: Rooms left to sell.
