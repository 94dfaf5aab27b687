-- The newest bookings that followed a search, and a quarter as many that did not. Each member gives one of each at most.
WITH newest AS (
    SELECT member_id, hotel_id, epoch_us(booked_at) // 1000000 AS booked_second
    FROM bookings
    WHERE NOT is_cancelled
    ORDER BY booked_at DESC, booking_id
    LIMIT 40 * $most
),

flagged AS (
    SELECT
        newest.*,
        coalesce(len([
            searched FOR searched IN search_second
            IF searched < booked_second AND searched >= booked_second - $recent_seconds
        ]) > 0, false) AS has_searched
    FROM newest
    LEFT JOIN member_searches USING (member_id)
    QUALIFY row_number() OVER (PARTITION BY member_id, has_searched ORDER BY booked_second DESC, hotel_id) = 1
),

chosen AS (
    FROM flagged
    QUALIFY row_number() OVER (PARTITION BY has_searched ORDER BY booked_second DESC, member_id)
        <= if(has_searched, $most, $most // 4)
)

SELECT members.*, (hash(member_id) >> 1)::BIGINT AS key, hotels.hotel_index AS booked_hotel, booked_second
FROM suggestion_members AS members
JOIN chosen USING (member_id)
JOIN hotels USING (hotel_id)
ORDER BY member_id, booked_second
