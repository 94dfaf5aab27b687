-- One member's recommendations.
SELECT rank, hotel_id, coalesce(name, hotel_id) AS name, city, reason
FROM (FROM recommendations WHERE member_id = getvariable('member'))
JOIN hotels USING (hotel_id)
ORDER BY rank;
