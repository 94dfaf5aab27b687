description: >-
  One row per hotel that has coordinates.
kind: output
key: [hotel_id]
columns:
  hotel_id:
    type: text
    required: true
    references: hotels.hotel_id
    description: The hotel.
  grid_region_id:
    type: text
    required: true
    references: grid_regions.grid_region_id
    description: The region that it lies in.
checks:
  every hotel with coordinates has a region: >-
    SELECT hotel_id FROM hotels ANTI JOIN hotel_grid_regions USING (hotel_id)
    WHERE latitude IS NOT NULL AND longitude IS NOT NULL
