-- How many members and hotels each list reaches.
SELECT
    list,
    count(*) FILTER (rank = 1) AS members,
    count(DISTINCT hotel_id) AS hotels_listed,
    (SELECT count(*) FROM hotels) AS hotels,
    avg(is_repeat::INT) AS share_of_repeats
FROM (
    SELECT 'recommendations' AS list, rank, hotel_id, is_repeat FROM recommendations
    UNION ALL
    SELECT 'new_hotel_recommendations', rank, hotel_id, is_repeat FROM new_hotel_recommendations
)
GROUP BY list
ORDER BY list DESC
