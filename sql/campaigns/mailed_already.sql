-- Members whose inbox has had this campaign: at all or, for `per_stay`, since the inbox's latest stay began.
CREATE VIEW mailed_already AS
SELECT member
FROM eligible
JOIN (SELECT inbox, max(send_date) AS last_sent FROM history WHERE is_own GROUP BY inbox) USING (inbox)
LEFT JOIN (
    SELECT inbox, max(last_arrival) AS last_arrival FROM last_stays JOIN eligible USING (member_id) GROUP BY inbox
) USING (inbox)
WHERE NOT (getvariable('per_stay') AND coalesce(last_arrival > last_sent, false));
