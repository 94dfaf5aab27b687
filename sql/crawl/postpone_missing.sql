-- Marks expected listings that the crawl did not find as postponed: a postponed show has no date, so dated searches
-- stop listing it. It is restored when it is listed again. A listing that a later crawl has seen is left alone, so that
-- replaying an old crawl undoes nothing.
UPDATE listings
SET status = 'postponed', seen_at = $seen_at
WHERE source = $source AND seen_at < $seen_at
    AND listing_id IN (
        SELECT listing_id FROM expected WHERE area IN (SELECT unnest($areas::TEXT[]))
        EXCEPT
        SELECT listing_id FROM found
    )
