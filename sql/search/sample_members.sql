SELECT *, (hash(member_id) >> 1)::BIGINT AS key
FROM suggestion_members
WHERE key <= $key_limit
ORDER BY key, member_id
