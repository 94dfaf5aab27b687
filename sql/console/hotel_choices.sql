-- Every hotel, with its city unless its name says it.
SELECT
    hotel_id,
    concat_ws(', ', coalesce(name, hotel_id), CASE WHEN NOT contains(coalesce(name, ''), city) THEN city END) AS label
FROM hotels
ORDER BY label;
