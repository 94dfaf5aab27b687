-- A stay without dates is placed on its day of booking. `booked_until` also counts stays to come, since a member who
-- has one has not lapsed.
CREATE VIEW last_stays AS
SELECT
    member_id,
    max(coalesce(check_out, check_in, booked_at::DATE)) AS booked_until,
    max(coalesce(check_out, check_in, booked_at::DATE))
        FILTER (coalesce(check_in, booked_at::DATE) <= getvariable('day')) AS stayed_until,
    max(coalesce(check_in, booked_at::DATE))
        FILTER (coalesce(check_in, booked_at::DATE) <= getvariable('day')) AS last_arrival
FROM bookings
WHERE NOT is_cancelled
GROUP BY member_id;
