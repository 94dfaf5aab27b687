-- DuckDB. Each way in which the events name and place a venue. Coordinates are rounded to about 10 m, and 0, 0 is a
-- source's way of giving none.
CREATE TEMPORARY VIEW placed_events AS
SELECT
    * EXCLUDE (latitude, longitude),
    CASE WHEN latitude != 0 OR longitude != 0 THEN round(latitude, 4) END AS latitude,
    CASE WHEN latitude != 0 OR longitude != 0 THEN round(longitude, 4) END AS longitude
FROM events;

CREATE TEMPORARY VIEW venue_mentions AS
SELECT DISTINCT venue_name AS name, city, latitude, longitude
FROM placed_events
ORDER BY ALL;
