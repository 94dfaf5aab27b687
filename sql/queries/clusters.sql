-- The clusters of countries, with their members by segment. Cluster 0 uses the models of everyone.
SELECT cluster_id, countries, members, inactive, rare, occasional, frequent
FROM (
    SELECT
        cluster_id,
        count(*) AS members,
        count(*) FILTER (segment = 'inactive') AS inactive,
        count(*) FILTER (segment = 'rare') AS rare,
        count(*) FILTER (segment = 'occasional') AS occasional,
        count(*) FILTER (segment = 'frequent') AS frequent
    FROM member_profiles
    GROUP BY cluster_id
)
LEFT JOIN (
    SELECT cluster_id, string_agg(country, ' ' ORDER BY booking_count DESC, country) AS countries
    FROM country_clusters
    GROUP BY cluster_id
) USING (cluster_id)
ORDER BY members DESC, cluster_id
