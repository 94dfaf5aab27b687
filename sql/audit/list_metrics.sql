-- DuckDB. Tonight's recommendations in a few numbers, for the members whose key is within the limit.
WITH sampled AS MATERIALIZED (SELECT member_id FROM member_histories WHERE key <= $key_limit),

lists AS MATERIALIZED (
    SELECT member_id, rank, hotel_id, score, list_contains($personal_reasons, reason_code) AS is_personal
    FROM recommendations SEMI JOIN sampled USING (member_id)
),

earlier AS MATERIALIZED (SELECT member_id, hotel_id FROM previous_recommendations SEMI JOIN sampled USING (member_id)),

comparable AS (FROM lists SEMI JOIN earlier USING (member_id))

SELECT
    count(DISTINCT member_id) AS members,
    count(DISTINCT member_id) FILTER (is_personal) / members AS personal_share,
    count(DISTINCT hotel_id) / $open_hotels AS coverage,
    (SELECT count(*) FROM lists WHERE rank = 1 GROUP BY hotel_id ORDER BY 1 DESC LIMIT 1) / members AS top_hotel_share,
    round(sum(score) / members, 6) AS score_level,
    (SELECT count(*) FROM comparable ANTI JOIN earlier USING (member_id, hotel_id))
        / (SELECT nullif(count(*), 0) FROM comparable) AS turnover
FROM lists
