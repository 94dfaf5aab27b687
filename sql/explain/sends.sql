-- The sends that put the hotel in the member's email, latest first.
SELECT campaign, send_date, slot, reason_code, is_holdout, run_id
FROM ledger_slots
JOIN ledger_sends USING (send_id)
WHERE member_id = getvariable('member') AND hotel_id = getvariable('hotel')
ORDER BY send_date DESC, campaign;
