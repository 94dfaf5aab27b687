-- What each member's inbox was shown lately. As in `history`, a holdout counts as mailed.
-- `recency` is at least 1, and higher for a later send.
WITH readers AS MATERIALIZED (
    SELECT contacts.member_id, member FROM contacts JOIN eligible USING (inbox)
)
SELECT member, hotel, (send_date - getvariable('send_date') + getvariable('rotate_days'))::INTEGER AS recency
FROM ledger_slots
JOIN ledger_sends USING (send_id)
JOIN offered_hotels USING (hotel_id)
JOIN readers USING (member_id)
WHERE abs(send_date - getvariable('send_date')) < getvariable('rotate_days');
