CREATE VIEW cells AS
SELECT
    member, slot, hotel_id, hotel.name AS hotel_name, hotel.url AS hotel_url, reason AS hotel_reason,
    event.title AS event_title, event.date AS event_date, event.venue AS event_venue, event.url AS event_url
FROM shown
JOIN hotel_cells AS hotel USING (slot, hotel_id)
JOIN reason_cells USING (language, reason_code, reason_detail)
LEFT JOIN event_cells AS event USING (slot, event_id);
