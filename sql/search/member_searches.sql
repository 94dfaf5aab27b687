-- Each searcher's latest searches as parallel lists, oldest first. A search that the input repeats counts once.
WITH gathered AS (
    SELECT /*+ BROADCAST(names) */
        searches.member_id,
        -- Newest first, for the cut. Narrower places have lower numbers, and count as the later within one second.
        reverse(slice(sort_array(collect_set(struct(
            timestampdiff(SECOND, searches.searched_at, TIMESTAMP_NTZ '1970-01-01') AS minus_second,
            names.place_index AS place,
            coalesce(unix_date(searches.check_in), -1) AS check_in_day
        ))), 1, :most)) AS searches
    FROM {searches} AS searches
    JOIN {names} AS names ON searches.level = names.level AND searches.target = names.name
    WHERE searches.searched_at >= cast(:since AS TIMESTAMP_NTZ)
    GROUP BY searches.member_id
)

SELECT
    member_id,
    searches.place AS search_place,
    transform(searches.minus_second, value -> -value) AS search_second,
    searches.check_in_day AS search_check_in_day
FROM gathered
