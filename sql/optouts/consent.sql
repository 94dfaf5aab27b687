-- Take in the consent of `input_members`. `member_files` lists its files that have the column, and when each was written.
CREATE OR REPLACE TEMP VIEW answers AS
SELECT member_id, email, email_consent, says_yes(email_consent) AS is_yes, source, written_at
FROM input_members
JOIN member_files USING (_file);

-- An answer that is missing or unclear is stored for the id alone: nobody has objected to mail at that address.
CREATE OR REPLACE TEMP TABLE noes AS
SELECT member_id, address_hash, min(source) AS source, max(written_at) AS written_at
FROM (
    SELECT
        storable_id(member_id) AS member_id, source, written_at,
        unnest(hashes_in(CASE WHEN says_no(email_consent) THEN email END)) AS address_hash
    FROM answers
    WHERE NOT is_yes
)
WHERE member_id IS NOT NULL OR address_hash IS NOT NULL
GROUP BY member_id, address_hash;

-- A yes ends a no only if it is newer. It must be in a night's own folder, and either that night is of a later date and
-- the file was written after the one with the no, or it is of the same date and was written after the no was seen.
-- A query is written anew whenever it runs, so on the same date it ends only a no that it gave itself.
CREATE OR REPLACE TEMP MACRO is_newer(yes_written_at, no_as_of, no_written_at, no_seen_at, has_same_source) AS
    getvariable('is_night_folder') AND yes_written_at > no_written_at
    AND (
        getvariable('as_of') > no_as_of
        OR (getvariable('as_of') = no_as_of AND yes_written_at > no_seen_at AND (has_same_source OR NOT getvariable('is_query')))
    );

DELETE FROM optouts
USING answers
WHERE kind = 'no_consent' AND is_yes AND optouts.member_id = answers.member_id
    AND is_newer(answers.written_at, as_of, optouts.written_at, seen_at, optouts.source = answers.source);

-- A no that came without an id ends with a yes for its address. Addresses are hashed only if there is such a no.
DELETE FROM optouts
USING (
    SELECT hash_address(normal_address(email)) AS address_hash, source, written_at
    FROM answers
    WHERE is_yes AND getvariable('has_noes_without_id')
) AS yeses
WHERE kind = 'no_consent' AND member_id IS NULL AND optouts.address_hash = yeses.address_hash
    AND is_newer(yeses.written_at, as_of, optouts.written_at, seen_at, optouts.source = yeses.source);

MERGE INTO optouts
USING noes
ON kind = 'no_consent'
    AND optouts.member_id IS NOT DISTINCT FROM noes.member_id
    AND optouts.address_hash IS NOT DISTINCT FROM noes.address_hash
WHEN MATCHED AND (noes.written_at > optouts.written_at OR getvariable('as_of') > optouts.as_of) THEN
    UPDATE SET
        seen_at = getvariable('now'),
        written_at = greatest(noes.written_at, optouts.written_at),
        as_of = greatest(getvariable('as_of'), optouts.as_of)
WHEN NOT MATCHED THEN
    INSERT (member_id, address_hash, kind, source, seen_at, written_at, as_of)
    VALUES (
        noes.member_id, noes.address_hash, 'no_consent', noes.source, getvariable('now'), noes.written_at,
        getvariable('as_of')
    );

DROP TABLE noes;
