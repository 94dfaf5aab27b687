-- The tables that offers pass through.
CREATE OR REPLACE TABLE put_forward_shape (
    member_id TEXT, hotel_id TEXT, event_id TEXT, score FLOAT, rank INTEGER, reason_code TEXT, reason_detail TEXT,
    is_repeat BOOLEAN
);
CREATE OR REPLACE TABLE scored AS FROM put_forward_shape;

CREATE OR REPLACE TABLE offers (
    member INTEGER, hotel INTEGER, event_id TEXT, score FLOAT, rank INTEGER, reason_code TEXT, reason_detail TEXT,
    is_repeat BOOLEAN
);

CREATE OR REPLACE VIEW stored_hotels AS FROM put_forward_shape UNION ALL BY NAME FROM recommendations;
CREATE OR REPLACE VIEW stored_new_hotels AS FROM put_forward_shape UNION ALL BY NAME FROM new_hotel_recommendations;

CREATE OR REPLACE TABLE places AS SELECT '' AS place, hotel_id FROM offered_hotels;
