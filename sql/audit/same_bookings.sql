-- DuckDB. What has become of the previous night's bookings, for a sample of members.
-- They are matched by member and time, because some exports number their rows anew each night.
WITH earlier AS MATERIALIZED (
    SELECT DISTINCT member_id, booked_at, hotel_id FROM previous_bookings WHERE hash(member_id) % $stride::UBIGINT = 0
),

tonight AS MATERIALIZED (
    SELECT member_id, booked_at, hotel_id FROM bookings WHERE hash(member_id) % $stride::UBIGINT = 0
),

matched AS (FROM earlier SEMI JOIN tonight USING (member_id, booked_at)),

pairs AS (SELECT DISTINCT member_id, hotel_id FROM earlier)

SELECT
    (SELECT count(*) FROM matched) AS compared,
    (SELECT count(*) FROM matched ANTI JOIN tonight USING (member_id, booked_at, hotel_id)) AS moved,
    (SELECT count(*) FROM pairs) AS sampled,
    (SELECT count(*) FROM pairs SEMI JOIN tonight USING (member_id, hotel_id)) AS kept
