-- The coming events that are in the most members' packages.
SELECT starts_at::DATE AS date, title, venue_name, city, members
FROM (SELECT event_id, count(*) AS members FROM hotel_event_recommendations WHERE approach = 'event_centric' GROUP BY ALL)
JOIN major_events USING (event_id)
ORDER BY members DESC, event_id
LIMIT 15
