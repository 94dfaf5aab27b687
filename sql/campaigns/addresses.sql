-- One spelling per address: letter case, invisible characters and a "mailto:" make no difference.
CREATE MACRO normal_address(text) AS
    CASE
        WHEN regexp_matches(text, '[^!-9;-~]')
            THEN regexp_replace(lower(nfc_normalize(text)), '^mailto:|\p{Cf}', '', 'g')
        ELSE lower(text)
    END;

-- Every address in a cell such as "Ann <ann@example.com>; 'bo@example.com'." A quote can also be part of an address, so
-- both readings are listed.
CREATE MACRO addresses_in(text) AS
    flatten(list_transform(
        regexp_extract_all(normal_address(text), '[^\s\pZ@"<>(),;:|]+@[^\s\pZ@"<>(),;:|]+'),
        lambda found: list_distinct([found, trim(found, '''.[]')])
    ));

-- What an id has in common with its other spellings: without leading zeros, or with its accents stored another way.
CREATE MACRO loose_id(id) AS lower(ltrim(nfc_normalize(id), '0'));
