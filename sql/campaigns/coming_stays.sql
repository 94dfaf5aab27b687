-- Nobody is shown a hotel at which they have a stay coming.
CREATE OR REPLACE TABLE coming_stays AS
SELECT DISTINCT member, hotel
FROM bookings
JOIN eligible USING (member_id)
JOIN offered_hotels USING (hotel_id)
WHERE NOT is_cancelled AND coalesce(check_out, check_in) >= getvariable('as_of');
