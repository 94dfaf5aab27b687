-- The slots of the members who are mailed.
CREATE VIEW shown AS
SELECT
    member, slot, hotel_id, event_id, reason_code, coalesce(reason_detail, '') AS reason_detail,
    coalesce(language, 'en') AS language, coalesce(variant, '') AS variant
FROM picks
JOIN eligible USING (member);
