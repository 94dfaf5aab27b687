-- The slots of the members who are mailed, with all that their cells depend on. An empty text stands for no value.
CREATE TABLE shown AS
WITH stays AS (
    SELECT member_id, hotel_id, date_trunc('month', max(check_in))::DATE AS stay_month
    FROM bookings
    SEMI JOIN (FROM picks WHERE reason_code = 'booked_before') USING (member_id, hotel_id)
    WHERE NOT is_cancelled AND check_in < getvariable('as_of')
    GROUP BY member_id, hotel_id
), nameless AS (
    -- A reason names such a hotel by its id.
    SELECT hotel_id AS reason_detail, true AS is_nameless FROM hotels WHERE name IS NULL
), distances AS (
    SELECT event_id, hotel_id, greatest(round(distance_km::DOUBLE, 1), 0.1) AS km, day AS event_day
    FROM offered_events
    JOIN venue_hotels USING (venue_id)
    WHERE event_id IN (SELECT event_id FROM picks)
), slots AS (
    SELECT
        member, slot, hotel_id, coalesce(event_id, '') AS event_id, coalesce(km, 0) AS km, city,
        coalesce(language, '') AS language, coalesce(variant, '') AS variant,
        coalesce(arrival::TEXT, event_day::TEXT, '') AS check_in,
        coalesce(departure::TEXT, (event_day + 1)::TEXT, '') AS check_out,
        if(is_nameless OR reason_code = 'near_venue' AND km IS NULL, 'discover', reason_code) AS reason_code,
        coalesce(stay_month::TEXT, reason_detail, '') AS reason_detail,
        stay_month IS NOT NULL AS is_stay,
        if(reason_code = 'near_venue', coalesce(km, 0), 0) AS reason_km
    FROM picks
    JOIN eligible USING (member, member_id)
    JOIN (SELECT hotel_id, city FROM hotels) USING (hotel_id)
    LEFT JOIN stays USING (member_id, hotel_id)
    LEFT JOIN nameless USING (reason_detail)
    LEFT JOIN distances USING (event_id, hotel_id)
), third_uses AS (
    SELECT member, reason_code, reason_detail, reason_km, min(slot, 3)[3] AS third_slot
    FROM slots
    GROUP BY ALL
    HAVING count(*) > 2
)
-- An email gives one reason twice at most. After that, the slot names the hotel's city instead.
SELECT slots.* EXCLUDE (city), if(slot >= third_slot, coalesce(city, ''), '') AS reason_city
FROM slots
LEFT JOIN third_uses USING (member, reason_code, reason_detail, reason_km);
