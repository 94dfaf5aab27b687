-- The first three hotels of one member from each segment.
SELECT member_id, segment, rank, hotels.name AS hotel, hotels.city, round(score::DOUBLE, 3) AS chance, reason
FROM (SELECT segment, min(member_id) AS member_id FROM member_profiles GROUP BY segment)
JOIN recommendations USING (member_id)
JOIN (SELECT hotel_id, name, city FROM hotels) AS hotels USING (hotel_id)
WHERE rank <= 3
ORDER BY member_id, rank
