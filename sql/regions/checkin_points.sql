-- Check-ins as numbers alone, which are the cheapest to hand to NumPy.
SELECT
    shiftrightunsigned(xxhash64(visitor_id), 1) AS visitor_key,
    coalesce(unix_date(CAST(checked_in_at AS DATE)), -1) AS day,
    latitude,
    longitude
FROM {checkins}
