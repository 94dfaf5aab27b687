-- One row per arm of the send in the ledger's views. Members stay in the arm that they were drawn into, and bookings at
-- any hotel count, since an email that only moves a stay between our hotels earns nothing.
WITH booked AS (
    SELECT member_id, count(*) AS bookings, sum(amount) AS revenue, count(*) - count(amount) AS unpriced
    FROM bookings
    WHERE NOT is_cancelled AND booked_at::DATE - getvariable('send_date') BETWEEN 0 AND getvariable('days') - 1
    GROUP BY member_id
)
SELECT
    arm,
    count(*) AS members,
    count(booked.bookings) AS bookers,
    coalesce(sum(unpriced), 0)::BIGINT AS unpriced,
    avg(coalesce(booked.bookings, 0)) AS bookings_mean,
    var_samp(coalesce(booked.bookings, 0)) AS bookings_variance,
    avg(coalesce(revenue, 0)) AS revenue_mean,
    var_samp(coalesce(revenue, 0)) AS revenue_variance
FROM ledger_members
LEFT JOIN booked USING (member_id)
WHERE arm IN ('treated', 'holdout')
GROUP BY arm;
