-- Those whom this campaign mailed lately go to the back, so that a repeated audience reaches new members.
CREATE TABLE best_members AS
SELECT member
FROM member_values
JOIN eligible USING (member)
LEFT JOIN (SELECT inbox, max(send_date) AS last_sent FROM sent_lately WHERE is_own GROUP BY inbox) USING (inbox)
ORDER BY last_sent NULLS FIRST, value DESC, member
LIMIT getvariable('size');
