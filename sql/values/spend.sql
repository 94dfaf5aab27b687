-- What each member spent in the last two years, and in how many periods of one horizon they booked.
CREATE VIEW spending AS
SELECT
    member_id,
    sum(amount) AS spend,
    count(DISTINCT greatest(getvariable('as_of') - booked_at::DATE - 1, 0) // getvariable('horizon')) AS periods
FROM bookings
WHERE NOT is_cancelled AND amount IS NOT NULL AND getvariable('as_of') - booked_at::DATE <= 730
GROUP BY member_id;
