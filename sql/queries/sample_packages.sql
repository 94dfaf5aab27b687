-- A few members' best hotel-and-event packages, personal ones first.
SELECT member_id, title AS event, starts_at::DATE AS date, hotels.name AS hotel, printf('%.1f km away', distance_km) AS distance
FROM hotel_event_recommendations
JOIN major_events USING (event_id)
JOIN hotels USING (hotel_id)
WHERE rank = 1 AND approach = 'event_centric'
QUALIFY row_number() OVER (PARTITION BY title ORDER BY is_personal DESC, member_id) = 1
ORDER BY is_personal DESC, member_id
LIMIT 6
