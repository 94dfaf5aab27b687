-- A few members of the list, always the same ones, and of as many languages as there is room for.
WITH chosen AS (
    SELECT member, member_id, language, row_number() OVER (PARTITION BY language ORDER BY md5(member_id)) AS turn
    FROM eligible
    ORDER BY turn, count(*) OVER (PARTITION BY language) DESC, member
    LIMIT getvariable('sample_members')
)
SELECT member_id, language, list(cells ORDER BY slot) AS slots
FROM chosen
JOIN cells USING (member)
GROUP BY member_id, language
ORDER BY member_id;
