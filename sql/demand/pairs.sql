-- Each coming event with the hotels in its reach that packages can offer.
CREATE VIEW pairs AS
SELECT event_id, hotel_id, distance_km, starts_at::DATE AS night
FROM major_events
JOIN venue_hotels USING (venue_id)
JOIN hotels USING (hotel_id)
WHERE
    night BETWEEN getvariable('first_day') AND getvariable('last_day')
    AND coalesce(opened_on <= getvariable('as_of'), true)
    AND coalesce(closed_on > night, true);
