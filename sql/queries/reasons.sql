-- How often each reason is given.
SELECT reason_code, count(*) AS rows, count(*) / sum(count(*)) OVER () AS share, avg(score) AS mean_score
FROM recommendations
GROUP BY reason_code
ORDER BY rows DESC, reason_code
