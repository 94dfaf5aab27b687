-- The member's searches that the models see, latest first, and whether each was for the hotel or a place that holds it.
WITH searched AS (
    SELECT unnest(search_place) AS place_index, unnest(search_second) AS second
    FROM member_searches
    WHERE member_id = getvariable('member')
)
SELECT
    make_timestamp(second * 1000000) AS searched_at,
    level,
    coalesce(viewed.name, place) AS place,
    coalesce(CASE level
        WHEN 'hotel' THEN places.place = chosen.hotel_id
        WHEN 'city' THEN lower(places.place) = lower(chosen.city)
        WHEN 'destination' THEN lower(places.place) = lower(chosen.destination)
        ELSE lower(places.place) = lower(chosen.region)
    END, false) AS holds_hotel
FROM searched
JOIN (SELECT place_index, min(level) AS level, min(place) AS place FROM place_names GROUP BY ALL) AS places
    USING (place_index)
LEFT JOIN hotels AS viewed ON level = 'hotel' AND viewed.hotel_id = places.place
JOIN hotels AS chosen ON chosen.hotel_id = getvariable('hotel')
ORDER BY ALL DESC;
