-- The commonest targets that name no known place, each with the number of all such searches.
SELECT level, target, sum(search_count) OVER () AS unknown_count
FROM (SELECT level, target, count(*) AS search_count FROM searches GROUP BY level, target) AS targets
ANTI JOIN (SELECT level AS known_level, if(level = 'hotel', name, lower(name)) AS name_key FROM place_names)
    ON level = known_level AND if(level = 'hotel', target, lower(target)) = name_key
ORDER BY search_count DESC, level, target
LIMIT 3
