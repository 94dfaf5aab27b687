-- DuckDB. The ids of the bookings that have a row in `arrived` which is not simply the stored one.
SELECT DISTINCT booking_id
FROM arrived
WHERE _reason IS NOT NULL OR hash(
    booking_id, member_id, hotel_id, booked_at, check_in, check_out, adults, children, amount, original_amount, room_id,
    rooms, status, cancelled_at, updated_at, is_cancelled
) NOT IN (
    SELECT hash(
        booking_id, member_id, hotel_id, booked_at, check_in, check_out, adults, children, amount, original_amount, room_id,
        rooms, status, cancelled_at, updated_at, is_cancelled
    )
    FROM bookings
)
