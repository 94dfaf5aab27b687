-- Adds up the tasks' counts.
SELECT
    event_id,
    hotel_id,
    distance_km,
    coalesce(members, 0) AS interested_members,
    sum(interested_members) OVER (PARTITION BY event_id) AS event_interested_members,
    coalesce(stays, 0) AS booked_stays
FROM pairs
LEFT JOIN (SELECT event_id, hotel_id, sum(members) AS members FROM interest GROUP BY ALL) USING (event_id, hotel_id)
LEFT JOIN (SELECT hotel_id, night, sum(stays) AS stays FROM stays GROUP BY ALL) USING (hotel_id, night)
ORDER BY event_id, hotel_id;
