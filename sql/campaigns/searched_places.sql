UPDATE eligible
SET place = scope::TEXT, arrival = last_searches.check_in
FROM last_searches
WHERE eligible.member_id = last_searches.member_id;

CREATE OR REPLACE TABLE places AS
SELECT scope::TEXT AS place, hotel_id
FROM scope_hotels
JOIN offered_hotels ON hotel = hotel_index
WHERE scope::TEXT IN (SELECT place FROM eligible);
