-- DuckDB. The dated stays at hotels that a venue reaches, of a share of the members, by member and date.
SELECT
    bookings.member_id,
    bookings.booking_id,
    hotels.hotel_index,
    hotels.hotel_id,
    bookings.check_in,
    bookings.check_out
FROM bookings
JOIN (FROM hotels SEMI JOIN venue_hotels USING (hotel_id)) AS hotels USING (hotel_id)
WHERE NOT bookings.is_cancelled
    AND bookings.check_in IS NOT NULL
    AND bookings.check_out IS NOT NULL
    AND hash(bookings.member_id) % 1000000 < 1000000 * $share::DOUBLE
ORDER BY bookings.member_id, bookings.check_in, bookings.booking_id
