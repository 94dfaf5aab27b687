-- What each inbox was sent around this date. A campaign's own holdout counts as sent: otherwise its later sends would
-- cap and rotate only the treated, and the two arms would stop being alike.
CREATE VIEW history AS
SELECT
    contacts.inbox, sends.send_date, sends.priority, sends.campaign = getvariable('campaign') AS is_own
FROM ledger_members
JOIN ledger_sends AS sends USING (send_id)
JOIN contacts USING (member_id)
WHERE arm = 'treated' OR (arm = 'holdout' AND sends.campaign = getvariable('campaign'));

-- Sends may be exported out of order, so every period that holds this date is checked. The fullest of them ends on
-- this date or on that of a later send.
CREATE VIEW capped_inboxes AS
WITH period_ends AS (
    SELECT getvariable('send_date') AS last_day
    UNION
    SELECT send_date
    FROM ledger_sends
    WHERE send_date - getvariable('send_date') BETWEEN 0 AND getvariable('cap_days') - 1
)
SELECT inbox
FROM history
JOIN period_ends ON last_day - send_date BETWEEN 0 AND getvariable('cap_days') - 1
WHERE abs(send_date - getvariable('send_date')) < getvariable('cap_days')
GROUP BY inbox, last_day
HAVING count(*) >= getvariable('max_emails');
