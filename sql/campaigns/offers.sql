-- The tables that offers pass through, and what they are checked against.
CREATE TABLE put_forward_shape (
    member_id TEXT, hotel_id TEXT, event_id TEXT, score FLOAT, rank INTEGER, reason_code TEXT, reason_detail TEXT,
    is_repeat BOOLEAN
);
CREATE TABLE scored AS FROM put_forward_shape;

CREATE TABLE offers (
    member INTEGER, hotel INTEGER, event_id TEXT, score FLOAT, rank INTEGER, reason_code TEXT, reason_detail TEXT
);

CREATE VIEW stored_hotels AS FROM put_forward_shape UNION ALL BY NAME FROM recommendations;
CREATE VIEW stored_new_hotels AS FROM put_forward_shape UNION ALL BY NAME FROM new_hotel_recommendations;

CREATE TABLE places AS SELECT '' AS place, hotel_id FROM offered_hotels;

CREATE TABLE coming_stays AS
SELECT DISTINCT member, hotel
FROM bookings
JOIN eligible USING (member_id)
JOIN offered_hotels USING (hotel_id)
WHERE NOT is_cancelled AND coalesce(check_out, check_in) >= getvariable('as_of');
