-- DuckDB macros that the other queries here share.
CREATE MACRO distance_km(latitude_a, longitude_a, latitude_b, longitude_b) AS
    2 * :earth_radius_km * asin(sqrt(
        0.999999999999 * (  -- Rounding must not take opposite points past 1.
            pow(sin(radians(latitude_b - latitude_a) / 2), 2)
            + cos(radians(latitude_a)) * cos(radians(latitude_b)) * pow(sin(radians(longitude_b - longitude_a) / 2), 2)
        )
    ));

CREATE MACRO words(phrase) AS
    list_sort(list_filter(
        list_distinct(regexp_extract_all(lower(strip_accents(phrase)), '[\pL\pN]+')),
        lambda word: word NOT IN ('a', 'and', 'at', 'the', 'v', 'vs', 'with')
    ));

CREATE MACRO share_of_shorter(a, b) AS len(list_intersect(a, b)) / greatest(least(len(a), len(b)), 1);

CREATE MACRO share_of_longer(a, b) AS len(list_intersect(a, b)) / greatest(len(a), len(b), 1);

CREATE MACRO is_on(status) AS coalesce(status, '') NOT IN ('cancelled', 'postponed');
