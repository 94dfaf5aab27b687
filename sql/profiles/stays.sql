-- DuckDB. The stays as numbers, by member and oldest first. -1 stands for unknown.
SELECT
    bookings.member_id,
    hotels.hotel_index AS hotel,
    bookings.booked_at::DATE - DATE '1970-01-01' AS booked_day,
    coalesce(bookings.check_in - DATE '1970-01-01', -1) AS check_in_day,
    coalesce(bookings.check_out - bookings.check_in, -1) AS nights,
    coalesce(bookings.adults, -1) AS adults,
    coalesce(bookings.children, -1) AS children,
    coalesce(links.event_index, -1) AS event
FROM bookings
JOIN hotels USING (hotel_id)
LEFT JOIN (SELECT booking_id, event_index FROM limited_profiles JOIN major_events USING (event_id)) AS links
    USING (booking_id)
WHERE NOT bookings.is_cancelled
-- Sorted by every field, so that the result does not depend on the order of the input rows.
ORDER BY bookings.member_id, bookings.booked_at, 2, 4, 5, 6, 7, 8
