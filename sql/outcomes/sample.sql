-- Tonight's lists of a fixed sample of members.
SELECT
    $as_of::DATE AS run_as_of,
    $as_of::DATE + $horizon::INT AS horizon_ends_on,
    list_name,
    member_id,
    list(hotel_id ORDER BY rank) AS hotel_ids,
    sum(score) AS expected_hits
FROM (
    SELECT 'recommendations' AS list_name, member_id, rank, hotel_id, score FROM recommendations
    UNION ALL
    SELECT 'new_hotel_recommendations', member_id, rank, hotel_id, score FROM new_hotel_recommendations
)
SEMI JOIN (SELECT member_id FROM member_histories WHERE key <= $key_limit) USING (member_id)
GROUP BY list_name, member_id
