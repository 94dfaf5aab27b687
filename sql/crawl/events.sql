-- One row per event. Ticketmaster's listing leads, as only it tells of cancellations, and the other fills its gaps.
WITH
shown AS NOT MATERIALIZED (SELECT * FROM listings WHERE title IS NOT NULL),
leading_ids AS (SELECT event_id FROM shown WHERE source = 'ticketmaster'),
leads AS (
    SELECT * FROM shown WHERE source = 'ticketmaster'
    UNION ALL
    SELECT * FROM shown ANTI JOIN leading_ids USING (event_id) WHERE source <> 'ticketmaster'
),
seconds AS (SELECT * FROM shown SEMI JOIN leading_ids USING (event_id) WHERE source <> 'ticketmaster')
SELECT
    event_id,
    leads.title,
    CASE WHEN NOT leads.has_time AND leads.starts_at::DATE = seconds.starts_at::DATE
        THEN seconds.starts_at ELSE leads.starts_at END AS starts_at,
    leads.ends_at,
    leads.venue_name,
    coalesce(leads.city, seconds.city) AS city,
    coalesce(leads.country, seconds.country) AS country,
    coalesce(leads.latitude, seconds.latitude) AS latitude,
    coalesce(leads.longitude, seconds.longitude) AS longitude,
    coalesce(leads.performers, seconds.performers) AS performers,
    coalesce(leads.category, seconds.category) AS category,
    leads.status,
    coalesce(leads.url, seconds.url) AS url
FROM leads
LEFT JOIN seconds USING (event_id)
ORDER BY event_id
