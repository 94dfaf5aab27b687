-- Those whom this campaign mailed lately go to the back, so that a repeated audience reaches new members.
CREATE TABLE best_members AS
SELECT member
FROM audience_values
JOIN eligible USING (member)
LEFT JOIN (
    SELECT inbox, max(send_date) AS last_sent
    FROM history
    WHERE is_own AND abs(send_date - getvariable('send_date')) < getvariable('rotate_days')
    GROUP BY inbox
) USING (inbox)
ORDER BY last_sent NULLS FIRST, value DESC, member
LIMIT getvariable('size');
