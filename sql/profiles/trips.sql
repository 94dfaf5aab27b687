-- DuckDB. Stays by country of residence and trip. A country whose residents never booked has one row with no stays.
SELECT
    members.country,
    concat(coalesce(stays.destination, ''), '/', coalesce(stays.month, 0)) AS trip,
    count(stays.member_id) AS stay_count
FROM members
LEFT JOIN (
    SELECT
        bookings.member_id,
        hotels.country AS destination,
        month(coalesce(bookings.check_in, bookings.booked_at)) AS month
    FROM bookings
    JOIN hotels USING (hotel_id)
    WHERE NOT bookings.is_cancelled
) AS stays USING (member_id)
WHERE members.country IS NOT NULL
GROUP BY members.country, stays.destination, stays.month
