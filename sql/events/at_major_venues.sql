-- DuckDB. The events whose mention of a venue was matched to a major one.
SELECT
    events.event_id,
    events.title,
    events.starts_at,
    events.venue_name,
    events.city,
    events.performers,
    events.category,
    events.status,
    events.url,
    mentions.venue
FROM placed_events AS events
JOIN major_mentions AS mentions
    ON events.venue_name = mentions.name
    AND events.city IS NOT DISTINCT FROM mentions.city::VARCHAR
    AND events.latitude IS NOT DISTINCT FROM mentions.latitude
    AND events.longitude IS NOT DISTINCT FROM mentions.longitude
ORDER BY events.event_id
