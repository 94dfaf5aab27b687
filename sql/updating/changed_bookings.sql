-- DuckDB. The `chosen` rows that differ from the `stored` ones, each with the member that it had before. A stored stay
-- that is no longer chosen, as when its row was deleted, counts as cancelled until the night.
WITH old AS (SELECT * EXCLUDE (given_id) FROM stored),

new AS (
    FROM chosen
    UNION ALL
    SELECT * REPLACE (true AS is_cancelled, NULL AS rooms) FROM old ANTI JOIN chosen USING (booking_id)
)

SELECT changed.*, old.member_id AS former_member_id
FROM (FROM new EXCEPT FROM old) AS changed
LEFT JOIN old USING (booking_id)
ORDER BY booking_id
