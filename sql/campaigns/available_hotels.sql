-- Hotels with a room on every night of the trip. A night without a row has no room.
CREATE OR REPLACE TABLE available_hotels AS
SELECT hotel_id
FROM availability
WHERE date >= getvariable('check_in') AND date < getvariable('check_out') AND rooms_available > 0
GROUP BY hotel_id
HAVING count(*) = getvariable('check_out') - getvariable('check_in');
