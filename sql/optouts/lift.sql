-- Lift the suppressions of one id or address. An id takes with it what is stored for its addresses alone, but not the
-- suppression of another member who shares one. An address takes every id that has it.
CREATE OR REPLACE TEMP TABLE given_hashes AS
SELECT unnest(hashes_in(getvariable('who'))) AS address_hash;

CREATE OR REPLACE TEMP TABLE their_ids AS
SELECT getvariable('who') AS member_id
UNION
SELECT member_id FROM optouts SEMI JOIN given_hashes USING (address_hash)
UNION
SELECT member_id FROM member_hashes SEMI JOIN given_hashes USING (address_hash);

-- Spellings of those ids that belong to no other member, such as 7 for 007.
INSERT INTO their_ids
SELECT member_id
FROM optouts
ANTI JOIN member_hashes USING (member_id)
WHERE loose_id(member_id) IN (SELECT loose_id(member_id) FROM their_ids) AND EXISTS (FROM member_hashes);

CREATE OR REPLACE TEMP TABLE their_hashes AS
FROM given_hashes
UNION
SELECT address_hash FROM member_hashes SEMI JOIN their_ids USING (member_id)
UNION
SELECT address_hash FROM optouts SEMI JOIN their_ids USING (member_id);

CREATE OR REPLACE TEMP VIEW theirs AS
FROM optouts
WHERE member_id IN (FROM their_ids) OR address_hash IN (FROM their_hashes);

CREATE OR REPLACE TEMP TABLE lifting AS
SELECT rowid AS place, kind, source
FROM optouts
WHERE (kind = 'suppression' AND (member_id IN (FROM their_ids) OR (member_id IS NULL AND address_hash IN (FROM their_hashes))))
    -- A member who has left `members` can never say yes there, so lifting their address ends their no.
    OR (
        kind = 'no_consent' AND address_hash IN (FROM given_hashes) AND EXISTS (FROM member_hashes)
        AND member_id NOT IN (SELECT member_id FROM member_hashes WHERE member_id IS NOT NULL)
    );

DELETE FROM optouts WHERE kind = 'no_consent' AND rowid IN (SELECT place FROM lifting);
UPDATE optouts SET kind = 'lifted', seen_at = getvariable('now') WHERE rowid IN (SELECT place FROM lifting);
