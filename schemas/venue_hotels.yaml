description: >-
  One row per major venue and hotel in its reach, open or closed.
kind: output
key: [venue_id, hotel_id]
columns:
  venue_id:
    type: text
    required: true
    references: major_venues.venue_id
    description: The venue.
  hotel_id:
    type: text
    required: true
    references: hotels.hotel_id
    description: The hotel.
  distance_km:
    type: double
    required: true
    min: 0
    description: The great-circle distance between the hotel and the venue.
checks:
  hotels are within reach: >-
    SELECT venue_id, hotel_id FROM venue_hotels JOIN major_venues USING (venue_id)
    WHERE reach_km IS NULL OR distance_km > reach_km
