-- An incoming listing takes the event id of another source's listing of the same event. The two stay one from then
-- on, so that a new date at one source does not leave the old date standing at the other.
WITH others AS (
    SELECT *
    FROM listings
    WHERE source <> $source
        AND starts_at::DATE IN (SELECT starts_at::DATE FROM incoming)
        AND event_id NOT IN (SELECT event_id FROM listings WHERE source = $source)
),
unpaired AS (
    SELECT * FROM others
    UNION ALL BY NAME
    SELECT *
    FROM incoming
    WHERE starts_at::DATE IN (SELECT starts_at::DATE FROM others)
        AND event_id NOT IN (SELECT event_id FROM listings WHERE source <> $source)
),
described AS MATERIALIZED (
    SELECT
        source, listing_id, event_id, starts_at, has_time, latitude, longitude,
        starts_at::DATE AS day,
        floor(latitude * 50)::INT AS band,  -- About 2 km, so that only neighbours are compared.
        words(title) AS title,
        words(performers[1]) AS headliner,
        words(venue_name) AS venue,
        words(city) AS city,
        -- These repeat the show's title, time and place, and are not the show.
        list_has_any(words(title), ['parking', 'vip', 'package', 'packages', 'upgrade', 'hospitality']) AS is_extra
    FROM unpaired
),
new AS (SELECT * FROM described WHERE source = $source),
old AS (SELECT * FROM described WHERE source <> $source),
same_place AS (
    SELECT new.listing_id, old.event_id
    FROM (SELECT *, unnest([band - 1, band, band + 1]) AS near_band FROM new) AS new
    INNER JOIN old ON new.day = old.day AND new.near_band = old.band
    WHERE distance_km(new.latitude, new.longitude, old.latitude, old.longitude)
        <= if(share_of_shorter(new.venue, old.venue) > 0.5, 2, 0.3)
    UNION
    SELECT new.listing_id, old.event_id
    FROM new
    INNER JOIN old USING (day, venue, city)
),
candidates AS (
    SELECT
        new.listing_id,
        old.event_id,
        coalesce(share_of_longer(new.title, old.title), 0) AS likeness,
        CASE WHEN new.has_time AND old.has_time THEN abs(date_diff('minute', new.starts_at, old.starts_at)) ELSE 0 END
            AS minutes_apart
    FROM same_place
    INNER JOIN new ON same_place.listing_id = new.listing_id
    INNER JOIN old ON same_place.event_id = old.event_id
    -- One source may give the time at which the doors open. A matinee is further off.
    WHERE minutes_apart <= 90
        AND CASE
            -- An event that was taken down has only its time and place left to match on.
            WHEN old.title IS NULL THEN share_of_shorter(new.venue, old.venue) > 0.5 OR new.starts_at = old.starts_at
            ELSE new.is_extra = old.is_extra AND (
                share_of_shorter(new.title, old.title) >= 0.75 OR (len(new.headliner) > 0 AND new.headliner = old.headliner)
            )
        END
),
pairs AS (
    SELECT listing_id, event_id
    FROM candidates
    QUALIFY row_number() OVER (PARTITION BY listing_id ORDER BY likeness DESC, minutes_apart, event_id) = 1
        AND row_number() OVER (PARTITION BY event_id ORDER BY likeness DESC, minutes_apart, listing_id) = 1
)
UPDATE listings
SET event_id = pairs.event_id
FROM pairs
WHERE listings.source = $source AND listings.listing_id = pairs.listing_id
