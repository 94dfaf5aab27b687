-- The dated stays at hotels that a venue reaches, within the days on which there are events, with a hash of the member.
SELECT
    bookings.member_id,
    bookings.booking_id,
    hotels.hotel_index,
    unix_date(bookings.check_in) AS check_in_day,
    unix_date(bookings.check_out) AS check_out_day,
    xxhash64(bookings.member_id) AS key
FROM {bookings} AS bookings
JOIN {hotels} AS hotels USING (hotel_id)
WHERE NOT bookings.is_cancelled
    AND unix_date(bookings.check_out) >= :first_day
    AND unix_date(bookings.check_in) <= :last_day
