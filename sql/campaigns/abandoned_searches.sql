-- Each member's last search. Its dates are the last that they gave for that place: a hotel's page often carries none.
CREATE TABLE last_searches AS
WITH searches AS (
    SELECT
        member_id,
        generate_subscripts(search_place, 1) AS position,
        unnest(search_place) AS searched,
        make_timestamp(unnest(search_second) * 1000000) AS searched_at,
        DATE '1970-01-01' + nullif(unnest(search_check_in_day), -1) AS check_in
    FROM member_searches
    SEMI JOIN eligible USING (member_id)
)
SELECT member_id, scope, searched_at, arg_max(check_in, position) OVER (PARTITION BY member_id, scope) AS check_in
FROM searches
JOIN scopes USING (searched)
WHERE searched_at >= getvariable('since')
QUALIFY row_number() OVER (PARTITION BY member_id ORDER BY position DESC) = 1;

-- Besides those who booked anything since: people look again at the place of a trip that they have already booked.
CREATE VIEW booked_searchers AS
SELECT bookings.member_id
FROM bookings
JOIN last_searches USING (member_id)
JOIN hotels USING (hotel_id)
LEFT JOIN scope_hotels AS there USING (scope, hotel_index)
WHERE NOT is_cancelled AND (
    booked_at >= searched_at
    OR there.scope IS NOT NULL
    AND (booked_at >= getvariable('since') OR coalesce(check_out, bookings.check_in) >= getvariable('day'))
);
