-- For each tracked list, the ranks of the hotels that the member has booked since, within the list's horizon.
WITH stays AS (
    SELECT
        member_id,
        hotel_id,
        booked_at,
        min(booked_at) OVER (PARTITION BY member_id, hotel_id) AS first_booked_at
    FROM bookings
    SEMI JOIN tracked USING (member_id)
    WHERE NOT is_cancelled
),

booked AS (
    SELECT run_as_of, list_name, member_id, list(DISTINCT hotel_id) AS booked_ids
    FROM tracked
    JOIN stays USING (member_id)
    WHERE booked_at >= run_as_of AND booked_at < horizon_ends_on
        AND (list_name = 'recommendations' OR first_booked_at >= run_as_of)
    GROUP BY ALL
)

SELECT
    run_as_of,
    list_name,
    least($as_of::DATE, horizon_ends_on) - run_as_of AS days_observed,
    $as_of::DATE >= horizon_ends_on AS is_final,
    expected_hits,
    coalesce(len(booked_ids), 0) AS hotels_booked,
    [rank FOR rank IN range(1, len(hotel_ids) + 1) IF list_contains(booked_ids, hotel_ids[rank])] AS hit_ranks
FROM tracked
LEFT JOIN booked USING (run_as_of, list_name, member_id)
