-- Blanks the events that were taken down. Their time and place are kept, so that they are recognised if another source
-- lists them.
UPDATE listings
SET title = NULL, performers = NULL, category = NULL, url = NULL
WHERE event_id IN (
    SELECT event_id FROM listings WHERE listing_id IN (SELECT id FROM taken_down)
);

SELECT event_id, listing_id
FROM listings
WHERE event_id IN (SELECT event_id FROM listings WHERE listing_id IN (SELECT id FROM taken_down));
