-- One member's two lists. Needs --param member_id=ID.
SELECT list, rank, hotel_id, hotels.name AS hotel, hotels.city, score, source, reason
FROM (
    SELECT 'all hotels' AS list, * FROM recommendations WHERE member_id = $member_id
    UNION ALL
    SELECT 'new hotels', * FROM new_hotel_recommendations WHERE member_id = $member_id
)
JOIN hotels USING (hotel_id)
ORDER BY list, rank
