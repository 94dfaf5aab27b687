-- DuckDB. A sample of the texts in order of time: the dated reviews or, without any, the hotels' descriptions.
-- The two are never mixed, since the change from one kind to the other would pass for a drift.
WITH dated_reviews AS (
    SELECT hotel_id, reviewed_at AS written_at, text, language FROM reviews WHERE reviewed_at IS NOT NULL
),

descriptions AS (
    SELECT hotel_id, coalesce(opened_on, first_booked_at, $last_day) AS written_at, description, NULL
    FROM hotels
    LEFT JOIN (SELECT hotel_id, min(booked_at) AS first_booked_at FROM bookings GROUP BY hotel_id) USING (hotel_id)
    WHERE description IS NOT NULL AND NOT EXISTS (FROM dated_reviews)
),

sampled AS (
    SELECT
        hotel_index,
        least(written_at, $last_day::TIMESTAMP + INTERVAL '1 day' - INTERVAL '1 second') AS written_at,
        left(texts.text, 10000) AS text,
        language,
        md5_number(concat_ws(' ', hotel_id, written_at, texts.text)) AS luck
    FROM (FROM dated_reviews UNION ALL FROM descriptions) AS texts
    JOIN hotels USING (hotel_id)
    ORDER BY luck, language
    LIMIT $max_texts
)

SELECT hotel_index, written_at, text, language FROM sampled ORDER BY written_at, luck, language
