-- An event on the day of the send may have begun when the email is read.
CREATE OR REPLACE TABLE offered_events AS
SELECT
    event_id, title, url, venue_id, venue_name, starts_at::DATE AS day,
    row_number() OVER (ORDER BY capacity DESC NULLS LAST, starts_at, event_id) AS size_rank
FROM major_events
LEFT JOIN major_venues USING (venue_id)
WHERE starts_at::DATE > getvariable('day') AND event_id NOT IN (SELECT unnest(getvariable('taken_down')::TEXT[]));
