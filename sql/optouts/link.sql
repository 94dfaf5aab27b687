-- Store the address of each suppressed id, so that it stays suppressed when the member leaves `members` or is erased.
-- An id that matches nobody may have lost its leading zeros, but only a night's folder shows that it matches nobody.
CREATE OR REPLACE TEMP TABLE links AS
WITH ids AS (
    SELECT member_id, min(source) AS source FROM optouts WHERE kind = 'suppression' GROUP BY member_id
), unmatched AS (
    SELECT loose_id(member_id) AS loose, source
    FROM ids
    ANTI JOIN input_members USING (member_id)
    WHERE getvariable('is_night_folder') AND member_id IS NOT NULL
), suppressed AS (
    SELECT member_id, email, source FROM input_members JOIN ids USING (member_id)
    UNION ALL
    SELECT member_id, email, source FROM input_members JOIN unmatched ON loose_id(member_id) = loose
)
SELECT member_id, address_hash, min(source) AS source
FROM (SELECT member_id, unnest(hashes_in(email)) AS address_hash, source FROM suppressed)
WHERE address_hash IS NOT NULL
GROUP BY member_id, address_hash;

MERGE INTO optouts
USING links
ON kind <> 'no_consent' AND optouts.member_id = links.member_id AND optouts.address_hash = links.address_hash
WHEN MATCHED AND kind = 'lifted' THEN UPDATE SET kind = 'suppression', seen_at = getvariable('now')
WHEN NOT MATCHED THEN
    INSERT (member_id, address_hash, kind, source, seen_at)
    VALUES (links.member_id, links.address_hash, 'suppression', links.source, getvariable('now'));
