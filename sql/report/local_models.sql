-- Local against global models at the latest evaluation, in each country that had both.
SELECT
    evaluated_on,
    country,
    max(own.members) AS members,
    avg(own.ndcg) AS local_ndcg,
    avg(everyone.ndcg) AS global_ndcg,
    count(*) FILTER (own.ndcg > everyone.ndcg) AS models_better,
    count(*) AS models
FROM (FROM model_accuracy WHERE scope = 'local') AS own
JOIN (FROM model_accuracy WHERE scope = 'global') AS everyone USING (evaluated_on, model, country)
WHERE evaluated_on = (SELECT max(evaluated_on) FROM model_accuracy)
GROUP BY evaluated_on, country
ORDER BY 3 DESC, country
