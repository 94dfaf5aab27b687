-- The member's bookings that the models see, latest first, and what each has in common with the hotel.
SELECT
    booked_at, check_in, check_out, hotel_id, stay.name AS hotel_name, stay.city,
    list_filter([
        CASE
            WHEN hotel_id = chosen.chosen_id THEN 'this hotel'
            WHEN stay.city = chosen.city AND stay.country IS NOT DISTINCT FROM chosen.country THEN 'same city'
            WHEN stay.destination = chosen.destination THEN 'same destination'
        END,
        CASE WHEN hotel_id != chosen.chosen_id AND stay.brand = chosen.brand THEN 'same brand' END
    ], lambda link: link IS NOT NULL) AS links
FROM bookings
JOIN hotels AS stay USING (hotel_id)
CROSS JOIN (SELECT * RENAME (hotel_id AS chosen_id) FROM hotels WHERE hotel_id = getvariable('hotel')) AS chosen
WHERE member_id = getvariable('member') AND NOT is_cancelled
ORDER BY booked_at DESC, hotel_id;
