-- One row per listing that the crawl found, unless a newer copy is stored. A stored listing keeps its event id.
CREATE OR REPLACE TEMP TABLE incoming AS
WITH latest AS (
    SELECT *
    FROM found
    QUALIFY row_number() OVER (
        PARTITION BY listing_id ORDER BY seen_at DESC, is_on(status), starts_at DESC, title, venue_name, area
    ) = 1
)
SELECT coalesce(stored.event_id, latest.listing_id) AS event_id, $source::TEXT AS source, latest.*
FROM latest
LEFT JOIN (SELECT * FROM listings WHERE source = $source) AS stored USING (listing_id)
WHERE stored.seen_at IS NULL OR stored.seen_at <= latest.seen_at
