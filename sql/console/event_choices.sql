-- The coming events, soonest first.
SELECT event_id, concat_ws(', ', title, city, strftime(starts_at, '%-d %b %Y')) AS label
FROM major_events
WHERE starts_at::DATE > getvariable('today') AND event_id NOT IN (SELECT unnest(getvariable('taken_down')::TEXT[]))
ORDER BY starts_at, event_id;
