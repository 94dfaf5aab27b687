-- The files that suppressions came from. A person can have a row for their id and another for their address.
SELECT source, count(DISTINCT coalesce(member_id, address_hash)) AS entries, max(seen_at)::DATE AS last_seen
FROM optouts
WHERE kind = 'suppression'
GROUP BY source
ORDER BY max(seen_at) DESC
LIMIT 100;
