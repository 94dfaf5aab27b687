DELETE FROM listings USING incoming
WHERE listings.source = incoming.source AND listings.listing_id = incoming.listing_id;

INSERT INTO listings BY NAME SELECT * FROM incoming;
