-- A show that is postponed loses its date, and with it its place in every dated search. It is on again once it is
-- listed again. What a later crawl has seen is left alone, so that replaying an old crawl undoes nothing.
UPDATE listings
SET status = 'postponed', seen_at = $seen_at
WHERE source = $source AND seen_at < $seen_at
    AND listing_id IN (
        SELECT listing_id FROM expected WHERE area IN (SELECT unnest($areas::TEXT[]))
        EXCEPT
        SELECT listing_id FROM found
    )
