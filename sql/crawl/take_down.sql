-- The time and the place stay, to know the event by when another source lists it.
UPDATE listings
SET title = NULL, performers = NULL, category = NULL, url = NULL
WHERE event_id IN (
    SELECT event_id FROM listings WHERE listing_id IN (SELECT id FROM taken_down)
);

SELECT event_id, listing_id
FROM listings
WHERE event_id IN (SELECT event_id FROM listings WHERE listing_id IN (SELECT id FROM taken_down));
