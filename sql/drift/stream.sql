-- DuckDB. The stays in order of booking. If there are too many, those of a fixed sample of members.
SELECT dense_rank() OVER (ORDER BY member_id) - 1 AS member, hotel_index, booked_at
FROM bookings
JOIN hotels USING (hotel_id)
WHERE NOT is_cancelled
    AND md5_number_lower(member_id) / 2 ** 64 <= $max_bookings / (SELECT count(*) FROM bookings WHERE NOT is_cancelled)
ORDER BY booked_at, md5_number(booking_id)
