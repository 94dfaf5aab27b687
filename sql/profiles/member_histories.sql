-- Each member with their stays and searches as parallel lists. -1 stands for unknown.
WITH stays AS (
    SELECT
        bookings.member_id,
        -- Sorted by every field in turn, so that the order of the input rows never shows.
        sort_array(collect_list(struct(
            bookings.booked_at,
            hotels.hotel_index AS hotel,
            unix_date(to_date(bookings.booked_at)) AS booked_day,
            coalesce(unix_date(bookings.check_in), -1) AS check_in_day,
            coalesce(datediff(bookings.check_out, bookings.check_in), -1) AS nights,
            coalesce(bookings.adults, -1) AS adults,
            coalesce(bookings.children, -1) AS children,
            coalesce(bookings.event_index, -1) AS event
        ))) AS stays
    FROM {bookings} AS bookings
    JOIN {hotels} AS hotels USING (hotel_id)
    WHERE NOT bookings.is_cancelled
    GROUP BY bookings.member_id
)

SELECT
    members.member_id,
    shiftrightunsigned(xxhash64(members.member_id), 1) AS key,
    coalesce(country_clusters.cluster_id, 0) AS cluster,
    coalesce(crc32(members.country), -1) AS country,
    coalesce(crc32(members.gender), -1) AS gender,
    coalesce(int(floor(months_between(:as_of, members.birth_date) / 120)), -1) AS age_band,
    members.is_listed,
    coalesce(stays.stays.hotel, array()) AS hotel,
    coalesce(stays.stays.booked_day, array()) AS booked_day,
    coalesce(stays.stays.check_in_day, array()) AS check_in_day,
    coalesce(stays.stays.nights, array()) AS nights,
    coalesce(stays.stays.adults, array()) AS adults,
    coalesce(stays.stays.children, array()) AS children,
    coalesce(stays.stays.event, array()) AS event,
    searches.search_place,
    searches.search_second
FROM {members} AS members
LEFT JOIN stays ON members.member_id = stays.member_id
LEFT JOIN {member_searches} AS searches ON members.member_id = searches.member_id
LEFT JOIN {country_clusters} AS country_clusters ON members.country = country_clusters.country
