-- One row per member of a send's treated or holdout, for the sends of one campaign.
CREATE TABLE subjects AS
SELECT
    row_number() OVER (ORDER BY member_id) - 1 AS subject,
    member_id,
    first_date AS day,
    first_date::TIMESTAMP AS known_until
FROM first_sends;

SELECT
    subject,
    send,
    arm = 'treated' AS is_treated,
    coalesce(list_position(getvariable('variants')::TEXT[], variant), 0) AS variant,
    coalesce(COLUMNS('.*(?:bookings|revenue)$'), 0) AS '\0'
FROM drawn
JOIN subjects USING (member_id)
LEFT JOIN booked USING (send, member_id)
WHERE arm IN ('treated', 'holdout') AND send IN (SELECT unnest(getvariable('measured')::INTEGER[]));
