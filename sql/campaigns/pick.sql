INSERT INTO picks
SELECT member, member_id, slot, hotel_id, event_id, reason_code, reason_detail
FROM offers
JOIN taken ON taken.offer = offers.rowid
JOIN offered_hotels USING (hotel)
JOIN eligible USING (member);

CREATE OR REPLACE TABLE offers AS FROM offers LIMIT 0;
