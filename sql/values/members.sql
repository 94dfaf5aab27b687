-- One row per member of `subjects`, in their order. Everyone is given two typical periods besides their own, so that
-- one stay does not decide their spend.
WITH habits AS (
    SELECT
        member_id,
        getvariable('as_of') - max(booked_at::DATE) AS silent_days,
        (max(booked_at::DATE) - min(booked_at::DATE)) / nullif(count(DISTINCT booked_at::DATE) - 1, 0) AS usual_gap,
        getvariable('as_of') - max(coalesce(check_out, check_in, booked_at::DATE)) AS days_since_stay
    FROM bookings
    WHERE NOT is_cancelled
    GROUP BY member_id
)
SELECT
    member_id,
    (greatest(spend, 0) + 2 * getvariable('typical_spend')::DOUBLE) / (coalesce(periods, 0) + 2) AS spend_if_booking,
    coalesce(days_since_stay > 90 AND silent_days > coalesce(3 * usual_gap, 365), false) AS is_lapsing
FROM subjects
LEFT JOIN spending USING (member_id)
LEFT JOIN habits USING (member_id)
ORDER BY subject;
