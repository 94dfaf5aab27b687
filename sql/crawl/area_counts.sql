-- Per area, the events that are stored for its complete spans, and those that the crawl found in them.
WITH stored AS (
    SELECT area, count(*) AS stored FROM expected GROUP BY area
),
listed AS (
    SELECT spans.area, count(DISTINCT listing_id) AS listed
    FROM found
    INNER JOIN spans ON found.area = spans.area
    WHERE starts_at BETWEEN since - INTERVAL 2 DAY AND until + INTERVAL 2 DAY
    GROUP BY spans.area
)
SELECT area, coalesce(stored, 0), coalesce(listed, 0)
FROM stored
FULL JOIN listed USING (area)
ORDER BY area
