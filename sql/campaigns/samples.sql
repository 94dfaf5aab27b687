-- A few members of the list, always the same ones, and of as many variants and languages as there is room for.
WITH turns AS (
    SELECT
        member, member_id, variant,
        row_number() OVER (PARTITION BY language ORDER BY md5(member_id)) AS turn,
        count(*) OVER (PARTITION BY language) AS speakers
    FROM eligible
), chosen AS (
    SELECT member, member_id
    FROM turns
    ORDER BY row_number() OVER (PARTITION BY variant ORDER BY turn, speakers DESC, member), turn, member
    LIMIT getvariable('sample_members')
)
SELECT member_id, list(cells ORDER BY slot) AS slots
FROM chosen
JOIN cells USING (member)
GROUP BY member_id
ORDER BY member_id;
