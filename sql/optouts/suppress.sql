-- Add the rows of `opted_out`, which come from one file. A lift outranks a file that was written before it.
CREATE OR REPLACE TEMP TABLE named AS
WITH pairs AS (
    SELECT storable_id(member_id) AS member_id, unnest(hashes_in(email)) AS address_hash FROM opted_out
    UNION
    SELECT NULL, unnest(hashes_in(member_id)) FROM opted_out WHERE contains(member_id, '@')
)
SELECT
    pairs.*,
    CASE
        WHEN stored.kind IS NULL THEN 'new'
        WHEN stored.kind = 'suppression' THEN 'known'
        WHEN stored.seen_at < getvariable('written_at') THEN 'again'
        ELSE 'lifted'
    END AS outcome
FROM pairs
LEFT JOIN (FROM optouts WHERE kind <> 'no_consent') AS stored
    ON pairs.member_id IS NOT DISTINCT FROM stored.member_id
    AND pairs.address_hash IS NOT DISTINCT FROM stored.address_hash
WHERE pairs.member_id IS NOT NULL OR pairs.address_hash IS NOT NULL;

DELETE FROM optouts
USING named
WHERE kind = 'lifted' AND outcome = 'again'
    AND optouts.member_id IS NOT DISTINCT FROM named.member_id
    AND optouts.address_hash IS NOT DISTINCT FROM named.address_hash;

INSERT INTO optouts BY NAME
SELECT member_id, address_hash, 'suppression' AS kind, getvariable('source') AS source, getvariable('now') AS seen_at
FROM named
WHERE outcome IN ('new', 'again');

SELECT outcome, count(*) FROM named GROUP BY outcome;
