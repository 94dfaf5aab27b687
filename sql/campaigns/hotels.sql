-- Every hotel, for the rules to delete from. A hotel whose city is unknown is a city of its own.
CREATE OR REPLACE TABLE offered_hotels AS
SELECT
    hotel_id, hotel_index AS hotel, name, destination, city, country, brand, stars, price_from, currency,
    opened_on, closed_on,
    dense_rank() OVER (ORDER BY country, lower(city), CASE WHEN city IS NULL THEN hotel_id END)::INTEGER AS city_index,
    1.0::FLOAT AS boost
FROM hotels;
