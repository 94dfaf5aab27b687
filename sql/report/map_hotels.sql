-- The hotels that have coordinates. A city's name carries its country, since names repeat around the world.
SELECT
    coalesce(name, hotel_id) AS name,
    latitude,
    longitude,
    city || coalesce(', ' || country, '') AS city,
    grid_region_id
FROM hotels
LEFT JOIN hotel_grid_regions USING (hotel_id)
WHERE latitude IS NOT NULL AND longitude IS NOT NULL
ORDER BY hotel_id
