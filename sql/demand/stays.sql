-- The stays that are booked at each hotel for each night of the period.
SELECT hotel_id, night::DATE AS night, count(*) AS stays
FROM (
    SELECT hotel_id, unnest(range(
        greatest(check_in, getvariable('first_day')),
        least(coalesce(check_out, check_in + 1), getvariable('last_day') + 1),
        INTERVAL 1 DAY
    )) AS night
    FROM bookings
    WHERE
        NOT is_cancelled
        AND check_in <= getvariable('last_day')
        AND coalesce(check_out, check_in + 1) > getvariable('first_day')
)
GROUP BY hotel_id, night;
