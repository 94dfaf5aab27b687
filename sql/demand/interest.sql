-- A member counts once for an event, at the hotel that was chosen for it or else at their best one near it.
SELECT event_id, hotel_id, count(*) AS members
FROM (
    SELECT event_id, arg_min(hotel_id, (approach = 'hotel_centric')::INTEGER * 1000000 + rank) AS hotel_id
    FROM hotel_event_recommendations
    WHERE is_personal
    GROUP BY member_id, event_id
)
GROUP BY event_id, hotel_id;
