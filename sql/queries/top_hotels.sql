-- The hotels on the most lists, and the bookings that those lists expect.
SELECT hotel_id, name, city, lists, first_places, round(expected_bookers, 1) AS expected_bookers
FROM (
    SELECT hotel_id, count(*) AS lists, count(*) FILTER (rank = 1) AS first_places, sum(score) AS expected_bookers
    FROM recommendations
    GROUP BY hotel_id
)
JOIN hotels USING (hotel_id)
ORDER BY lists DESC, hotel_id
LIMIT 20
