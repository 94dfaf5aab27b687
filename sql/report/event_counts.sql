-- An event is coming if it is on the as-of date or later. The packages are those that the report reads.
SELECT count(*) AS coming, (SELECT count(*) FROM hotel_event_recommendations) AS packages
FROM major_events
WHERE starts_at::DATE >= getvariable('as_of')
