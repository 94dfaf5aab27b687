-- DuckDB. Members who are there twice because one file lost leading zeros, listed members, and members who are there
-- twice because their accents are stored in two ways.
WITH padded AS (SELECT ltrim(member_id, '0') AS member_id, is_listed FROM members WHERE member_id ^@ '0')

SELECT
    (SELECT count(*) FROM members JOIN padded USING (member_id) WHERE members.is_listed != padded.is_listed),
    (SELECT count(*) FROM members WHERE is_listed),
    (SELECT count(*) - count(DISTINCT nfc_normalize(member_id)) FROM members WHERE strlen(member_id) != length(member_id))
