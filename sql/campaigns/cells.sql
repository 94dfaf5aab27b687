-- The last three columns say where in each table the slot's cells are. 0 is nowhere.
CREATE VIEW cells AS
SELECT
    member, slot, hotel_id, hotel_name, hotel_url, hotel_reason, event_title, event_date, event_venue, event_url,
    hotel.position AS hotel_cells, reason.position AS reason_cells, coalesce(event.position, 0) AS event_cells
FROM shown
JOIN hotel_cells AS hotel USING (slot, hotel_id)
JOIN reason_cells AS reason USING (variant, language, reason_code, reason_detail)
LEFT JOIN event_cells AS event USING (slot, event_id);
