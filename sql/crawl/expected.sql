-- The stored listings that a complete search had to show: those surely inside its area and its span of time.
CREATE OR REPLACE TEMP TABLE expected AS
WITH upcoming AS (
    SELECT
        listing_id, area, latitude, longitude,
        -- Without a UTC time, allow for any zone, and for any hour of the day.
        coalesce(starts_utc, starts_at - INTERVAL 14 HOUR) AS earliest,
        coalesce(starts_utc, starts_at + INTERVAL 36 HOUR) AS latest
    FROM listings
    WHERE source = $source AND title IS NOT NULL AND is_on(status)
        AND starts_at > (SELECT min(since) - INTERVAL 1 DAY FROM spans)
),
-- Whole degrees of latitude, so that a listing is measured against few areas.
banded_spans AS (
    SELECT *, unnest(range(floor(latitude - radius_km / 111)::INT, floor(latitude + radius_km / 111)::INT + 1)) AS band
    FROM spans
)
SELECT spans.area, listing_id
FROM upcoming
INNER JOIN banded_spans AS spans ON floor(upcoming.latitude)::INT = spans.band
WHERE earliest > since AND latest < until
    -- The source may measure a little differently at the rim.
    AND distance_km(upcoming.latitude, upcoming.longitude, spans.latitude, spans.longitude) < 0.99 * radius_km
UNION
SELECT spans.area, listing_id
FROM upcoming
INNER JOIN spans ON upcoming.area = spans.area
WHERE earliest > since AND latest < until AND upcoming.latitude IS NULL
