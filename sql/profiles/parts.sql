-- DuckDB. Splits the member ids into ranges of about equal weight, going by a sample, and gives each one's first id.
WITH sampled AS (
    -- Capped, since one agency in the sample would stand for many.
    SELECT member_id, least(sum(weight), 500) AS weight
    FROM (
        SELECT member_id, $members AS weight FROM members
        UNION ALL SELECT member_id, $bookings FROM bookings
        UNION ALL SELECT member_id, $searches FROM searches
    )
    WHERE hash(member_id) % $stride::UBIGINT = 0
    GROUP BY member_id
)

SELECT min(member_id) AS first_id
FROM (
    SELECT member_id, $parts * (sum(weight) OVER (ORDER BY member_id) - weight) // sum(weight) OVER () AS part
    FROM sampled
)
GROUP BY part
ORDER BY first_id
