-- Each global model over all countries: the latest evaluation first, and in it the best model first.
SELECT evaluated_on, model, sum(ndcg * members) / sum(members) AS ndcg
FROM model_accuracy
WHERE scope = 'global'
GROUP BY evaluated_on, model
ORDER BY evaluated_on DESC, 3 DESC, model
