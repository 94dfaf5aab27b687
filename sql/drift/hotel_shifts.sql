-- DuckDB. Each hotel's recent stays against its earlier ones, from the view `stays`: hotel_index, is_recent, and the
-- position that AdaIMF gave the hotel on the member's list (NULL at a member's first booking).
WITH centred AS (
    -- Positions improve for all hotels as the model learns, and that must not count as a shift of any one hotel.
    SELECT *, position - avg(position) OVER (PARTITION BY is_recent) AS surprise FROM stays
),

everyone AS (
    SELECT
        count(*) FILTER (NOT is_recent) AS all_before,
        count(*) FILTER (is_recent) AS all_now,
        stddev_pop(surprise) AS spread
    FROM centred
),

per_hotel AS (
    SELECT
        hotel_index,
        count(*) FILTER (NOT is_recent) AS guests_before,
        count(*) FILTER (is_recent) AS guests_now,
        count(position) FILTER (NOT is_recent) AS ranked_before,
        count(position) FILTER (is_recent) AS ranked_now,
        avg(position) FILTER (NOT is_recent) AS position_before,
        avg(position) FILTER (is_recent) AS position_now,
        avg(surprise) FILTER (is_recent) - avg(surprise) FILTER (NOT is_recent) AS more_surprise
    FROM centred
    GROUP BY hotel_index
),

tested AS (
    -- The arcsine steadies the variance of a share, so that a hotel with a handful of stays is not overrated.
    SELECT
        hotel_index, guests_before, guests_now, ['less_booked', 'more_booked'] AS shifts,
        guests_before / all_before AS before,
        guests_now / all_now AS now,
        2 * (asin(sqrt((guests_now + 0.375) / (all_now + 0.75))) - asin(sqrt((guests_before + 0.375) / (all_before + 0.75))))
            / sqrt(1 / all_before + 1 / all_now) AS z
    FROM per_hotel, everyone
    WHERE all_before > 0 AND all_now > 0
    UNION ALL
    SELECT
        hotel_index, guests_before, guests_now, ['more_expected', 'less_expected'], position_before, position_now,
        more_surprise / spread / sqrt(1 / ranked_before + 1 / ranked_now)
    FROM per_hotel, everyone
    WHERE least(ranked_before, ranked_now) >= 10 AND spread > 0
)

SELECT
    hotel_id,
    shifts[1 + (z > 0)::INT] AS shift,
    round(before, 6) AS value_before,
    round(now, 6) AS value_now,
    guests_before,
    guests_now,
    round(abs(z), 2) AS z_score
FROM tested
JOIN hotels USING (hotel_index)
WHERE abs(z) >= $min_z_score
ORDER BY hotel_id, shift
