-- DuckDB. For each busy account, how far it goes in doing what one traveller cannot.
WITH busy AS MATERIALIZED (
    SELECT member_id, hotel_id, booked_at, check_in, check_out
    FROM bookings
    SEMI JOIN (SELECT member_id FROM bookings GROUP BY member_id HAVING count(*) >= $min_bookings) USING (member_id)
    WHERE NOT is_cancelled
),

-- Rooms that are taken at one hotel from one day are one stay. A very long one is more likely a wrong date.
stays AS (
    SELECT member_id, check_in, max(check_out) AS check_out
    FROM busy
    WHERE check_out - check_in BETWEEN 1 AND $longest_stay
    GROUP BY member_id, hotel_id, check_in
),

occupancy AS (
    SELECT
        member_id,
        sum(sum(change)) OVER by_day AS stay_count,
        lead(day) OVER by_day - day AS nights
    FROM (SELECT member_id, unnest([check_in, check_out]) AS day, unnest([1, -1]) AS change FROM stays)
    GROUP BY member_id, day
    WINDOW by_day AS (PARTITION BY member_id ORDER BY day)
),

overlapping AS (
    SELECT member_id, sum(nights) AS crowded_nights FROM occupancy WHERE stay_count >= $stays_at_once GROUP BY member_id
),

-- Only a very busy account can book too often, and its rates cost more than all the rest.
-- Rooms that are booked in the same hour for the same hotel and dates are one trip.
days AS (
    SELECT
        member_id,
        booked_at::DATE AS day,
        count(*) AS booking_count,
        count(DISTINCT (hotel_id, hour(booked_at), check_in, check_out)) AS trip_count
    FROM busy
    SEMI JOIN (SELECT member_id FROM busy GROUP BY member_id HAVING count(*) >= $min_for_rates) USING (member_id)
    GROUP BY member_id, day
),

rates AS (
    SELECT
        member_id,
        max(trips) AS trips_in_a_year,
        count(*) FILTER (booking_count >= $bookings_a_day) AS crowded_days
    FROM (
        SELECT
            *,
            sum(trip_count) OVER (PARTITION BY member_id ORDER BY day RANGE INTERVAL 364 DAYS PRECEDING) AS trips
        FROM days
    )
    GROUP BY member_id
)

SELECT member_id, coalesce(COLUMNS(['crowded_nights', 'trips_in_a_year', 'crowded_days']), 0)::INT
FROM rates
FULL JOIN overlapping USING (member_id)
