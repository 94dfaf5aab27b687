-- What one send showed to this piece of the members, with how often each had booked before it.
SELECT member_id, hotel_id, slot, coalesce(booking_count, 0) AS booking_count
FROM ledger_slots
SEMI JOIN members USING (member_id)
SEMI JOIN hotels USING (hotel_id)
LEFT JOIN (
    SELECT member_id, count(*) AS booking_count FROM bookings WHERE booked_at < getvariable('send_date') GROUP BY ALL
) USING (member_id)
WHERE send_id = getvariable('send_id') AND NOT is_holdout
ORDER BY member_id, slot;
