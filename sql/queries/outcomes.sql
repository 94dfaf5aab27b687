-- How earlier nights' lists have done against the bookings since.
SELECT run_as_of, list_name, days_observed, is_final, booker_count, recall_at_10, ndcg_at_10
FROM list_outcomes
ORDER BY run_as_of DESC, list_name DESC
LIMIT 30
