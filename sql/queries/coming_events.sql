-- The coming events that are in the most members' packages, of either kind, with the hotel that is offered most.
WITH top_events AS (
    SELECT event_id, count(DISTINCT member_id) AS members
    FROM hotel_event_recommendations
    GROUP BY event_id
    ORDER BY members DESC, event_id
    LIMIT 15
),
top_hotels AS (
    SELECT event_id, hotel_id, min(distance_km) AS distance_km
    FROM hotel_event_recommendations
    SEMI JOIN top_events USING (event_id)
    GROUP BY event_id, hotel_id
    QUALIFY row_number() OVER (PARTITION BY event_id ORDER BY count(DISTINCT member_id) DESC, hotel_id) = 1
)
SELECT
    starts_at::DATE AS date,
    title,
    venue_name,
    major_events.city,
    members,
    coalesce(hotels.name, hotel_id) AS hotel,
    round(distance_km, 1) AS distance_km,
    event_id
FROM top_events
JOIN top_hotels USING (event_id)
JOIN major_events USING (event_id)
JOIN hotels USING (hotel_id)
ORDER BY members DESC, event_id
