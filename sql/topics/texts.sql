-- DuckDB. Every review and description, in a random order that the rows alone fix: the first ones are a fair sample.
WITH texts AS (
    SELECT
        hotels.hotel_index,
        coalesce(CAST(reviews.reviewed_at AS DATE) - DATE '1970-01-01', -1) AS day,
        CASE WHEN reviews.rating >= 4 THEN 1 WHEN reviews.rating <= 2 THEN -1 ELSE 0 END AS polarity,
        reviews.text,
        reviews.language
    FROM reviews
    INNER JOIN hotels USING (hotel_id)
    UNION ALL
    SELECT hotel_index, -1, 0, description, NULL
    FROM hotels
    WHERE description IS NOT NULL
)
-- The start of a very long text says enough about it.
SELECT hotel_index, day, polarity, left(texts.text, 10000) AS text, language
FROM texts
ORDER BY md5_number(concat_ws(' ', hotel_index, day, polarity, language, texts.text))
