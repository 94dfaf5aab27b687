-- DuckDB. Each visitor's regions. The first day lets a ranker's earlier windows leave out what was not known yet.
SELECT visitor_key, region_index, min(first_day) AS first_day
FROM located
GROUP BY visitor_key, region_index
ORDER BY visitor_key, region_index
