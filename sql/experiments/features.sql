-- For each row of `subjects`, what the member had done before `known_until`, as seen from `day`. Cancelled bookings
-- count, because an email can change who cancels later.
WITH booking_counts AS (
    SELECT
        subject,
        count(*) AS ever,
        count(*) FILTER (day - booked_at::DATE <= 365) AS in_year,
        count(*) FILTER (day - booked_at::DATE <= 30) AS in_month,
        sum(amount) FILTER (day - booked_at::DATE <= 365) AS spend,
        max(booked_at) AS last_booked_at
    FROM subjects
    JOIN bookings USING (member_id)
    WHERE booked_at < known_until
    GROUP BY subject
),
search_counts AS (
    SELECT subject, count(*) AS lately, max(searched_at) AS last_searched_at
    FROM subjects
    JOIN searches USING (member_id)
    WHERE searched_at < known_until AND day - searched_at::DATE <= 14
    GROUP BY subject
)
SELECT
    (ever IS NOT NULL)::DOUBLE AS has_booked,
    ln(1 + coalesce(ever, 0)) AS log_bookings,
    ln(1 + coalesce(in_year, 0)) AS log_bookings_in_year,
    least(coalesce(in_year, 0), 50)::DOUBLE AS bookings_in_year,
    ln(1 + coalesce(in_month, 0)) AS log_bookings_in_month,
    ln(1 + greatest(day - last_booked_at::DATE, 0)) AS log_days_since_booking,
    ln(1 + greatest(spend, 0)) AS log_spend_in_year,
    ln(1 + coalesce(lately, 0)) AS log_searches,
    coalesce(last_searched_at > coalesce(last_booked_at, '-infinity'), false)::DOUBLE AS is_searching
FROM subjects
LEFT JOIN booking_counts USING (subject)
LEFT JOIN search_counts USING (subject)
ORDER BY subject;
