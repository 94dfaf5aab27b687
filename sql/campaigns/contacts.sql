-- One row per id in the members file. Consent fails closed: unknown is no, and a no or a suppression holds for the id,
-- for its addresses, and for every other id with one of those addresses.
CREATE TABLE contact_rows AS
SELECT
    member_id, normal_address(email) AS email, says_yes(email_consent) AS file_says_yes,
    hash_address(normal_address(email)) AS address_hash
FROM input_members;

INSERT INTO suppressed
SELECT member_id FROM contact_rows SEMI JOIN (FROM optouts WHERE kind = 'suppression') USING (address_hash)
EXCEPT
FROM suppressed;

CREATE VIEW stored_noes AS FROM optouts WHERE kind = 'no_consent';

CREATE TABLE refusing_ids AS
SELECT member_id FROM contact_rows WHERE NOT file_says_yes AND member_id IS NOT NULL
UNION
SELECT member_id FROM stored_noes WHERE member_id IS NOT NULL;

CREATE TABLE barred_addresses AS
WITH barred AS (
    SELECT email, false AS is_suppressed
    FROM contact_rows
    WHERE NOT file_says_yes OR member_id IN (FROM refusing_ids) OR address_hash IN (SELECT address_hash FROM stored_noes)
    UNION ALL
    SELECT email, true FROM contact_rows SEMI JOIN suppressed USING (member_id)
)
SELECT email, is_suppressed FROM barred WHERE NOT regexp_matches(email, '[\s<>,;"]')
UNION ALL
SELECT unnest(addresses_in(email)), is_suppressed FROM barred WHERE regexp_matches(email, '[\s<>,;"]');

-- An inbox is known by the lowest id that has its address, so that the ledger holds nothing made from an address.
CREATE TABLE contacts AS
WITH by_member AS (
    SELECT
        member_id,
        min(email) AS email,
        bool_and(file_says_yes AND refused.email IS NULL) AS has_consent,
        bool_or(suppressed.member_id IS NOT NULL OR barred.email IS NOT NULL) AS is_suppressed
    FROM (FROM contact_rows WHERE member_id IS NOT NULL) AS given
    LEFT JOIN (SELECT DISTINCT email FROM barred_addresses WHERE NOT is_suppressed) AS refused USING (email)
    LEFT JOIN (SELECT DISTINCT email FROM barred_addresses WHERE is_suppressed) AS barred USING (email)
    LEFT JOIN suppressed USING (member_id)
    GROUP BY member_id
)
SELECT by_member.*, coalesce(inbox, member_id) AS inbox
FROM by_member
LEFT JOIN (SELECT email, min(member_id) AS inbox FROM by_member GROUP BY email HAVING count(*) > 1) USING (email);

CREATE TABLE outdated_yeses AS
SELECT member_id FROM contact_rows SEMI JOIN stored_noes USING (member_id) GROUP BY member_id HAVING bool_and(file_says_yes);

DROP TABLE refusing_ids;
DROP TABLE contact_rows;
DROP TABLE barred_addresses;

SELECT count(*) FROM outdated_yeses;
