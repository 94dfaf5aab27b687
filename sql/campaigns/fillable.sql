-- How many slots each place's hotels can fill at best. A member who has that many is not scored further.
CREATE OR REPLACE TABLE fillable AS
SELECT place, least(sum(hotel_count), getvariable('slots'))::INTEGER AS slots
FROM (
    SELECT place, least(count(*), getvariable('max_per_city')) AS hotel_count
    FROM places
    JOIN offered_hotels USING (hotel_id)
    GROUP BY place, city_index
)
GROUP BY place;
