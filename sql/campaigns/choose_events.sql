-- A member's value for an event: their taste for it, from 0 to 1, plus the bookings to expect at the hotels in its
-- reach. Each member gets their best event.
CREATE TABLE audience_values AS
WITH parts AS (
    SELECT member, event_id, score AS part
    FROM (SELECT member, hotel, max(score) AS score FROM offers GROUP BY member, hotel)
    JOIN event_hotels USING (hotel)
    UNION ALL
    SELECT member, event_id, taste FROM tastes JOIN eligible USING (member_id)
)
SELECT member, event_id, sum(part::DECIMAL(18, 11)) AS value
FROM parts
JOIN offered_events USING (event_id)
GROUP BY member, event_id, size_rank
QUALIFY row_number() OVER (PARTITION BY member ORDER BY value DESC, size_rank) = 1;

UPDATE eligible SET place = event_id FROM audience_values WHERE audience_values.member = eligible.member;

CREATE OR REPLACE TABLE places AS SELECT event_id AS place, hotel_id FROM event_hotels;

CREATE OR REPLACE TABLE offers AS
SELECT offers.* REPLACE (chosen.event_id AS event_id, venue_name AS reason_detail)
FROM offers
JOIN audience_values AS chosen USING (member)
JOIN event_hotels AS near ON near.event_id = chosen.event_id AND near.hotel = offers.hotel
JOIN offered_events ON offered_events.event_id = chosen.event_id;
