-- One page of the open hotels, those with the most empty rooms between two days first.
CREATE MACRO holds(text, part) AS contains(strip_accents(lower(coalesce(text, ''))), strip_accents(lower(part)));

SELECT
    hotel_id, coalesce(name, hotel_id) AS name, city, country, stars, empty_rooms, free_nights, nights,
    count(*) OVER () AS total,
    row_number() OVER (ORDER BY empty_rooms DESC NULLS LAST, name, hotel_id) AS position
FROM hotels
LEFT JOIN (
    SELECT
        hotel_id,
        sum(greatest(rooms_available, 0))::BIGINT AS empty_rooms,
        count(*) FILTER (rooms_available > 0) AS free_nights,
        list({night: date - getvariable('first_day'), rooms: greatest(rooms_available, 0)}) AS nights
    FROM availability
    WHERE date >= getvariable('first_day') AND date < getvariable('last_day')
    GROUP BY hotel_id
) USING (hotel_id)
WHERE (closed_on IS NULL OR closed_on >= getvariable('last_day'))
    AND holds(city, getvariable('city'))
    AND holds(concat_ws(' ', name, brand, destination), getvariable('text'))
QUALIFY position - getvariable('skipped') BETWEEN 1 AND getvariable('page_rows')
ORDER BY position;
