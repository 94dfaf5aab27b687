-- Why input rows were not used.
SELECT table_name, reason, count(*) AS rows
FROM rejected_rows
GROUP BY ALL
ORDER BY rows DESC, table_name, reason
