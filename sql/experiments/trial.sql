-- What the uplift model learns from. Features date from the member's first send, so much later sends are left out.
CREATE TABLE subjects AS
SELECT
    row_number() OVER (ORDER BY member_id, send) - 1 AS subject,
    dense_rank() OVER (ORDER BY member_id) - 1 AS member,
    member_id,
    first_date AS day,
    first_date::TIMESTAMP AS known_until,
    send,
    arm = 'treated' AS is_treated,
    booked.bookings IS NOT NULL AS has_booked
FROM drawn
JOIN first_sends USING (campaign, member_id)
LEFT JOIN booked USING (send, member_id)
WHERE
    arm IN ('treated', 'holdout')
    AND send IN (SELECT unnest(getvariable('measured')::INTEGER[]))
    AND send_date - first_date < getvariable('fresh_days');

SELECT member, send, is_treated, has_booked FROM subjects ORDER BY subject;
