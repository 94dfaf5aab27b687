-- Exported campaigns, with the size of each arm. A voided send has no members.
SELECT campaign, send_date, kind, arm, count(member_id) AS members, voided_at IS NOT NULL AS is_void
FROM ledger_sends
LEFT JOIN ledger_members USING (send_id)
GROUP BY ALL
ORDER BY send_date DESC, campaign, arm
