-- DuckDB. What models know of each member apart from stays and searches.
SELECT
    members.member_id,
    coalesce(country_clusters.cluster_id, 0) AS cluster,
    members.country,
    members.gender,
    if(members.birth_date <= $as_of::DATE, date_sub('year', members.birth_date, $as_of::DATE) // 10, -1) AS age_band,
    members.is_listed
FROM members
LEFT JOIN country_clusters USING (country)
ORDER BY members.member_id
