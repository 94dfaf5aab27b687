-- Each send's mailed members, over all variants, and its own holdout. The global holdout does not compare with them.
SELECT
    campaign,
    send_date,
    min(days_known) AS days_known,
    sum(if(is_mailed, members, 0))::BIGINT AS mailed,
    sum(if(is_mailed, bookers, 0))::BIGINT AS mailed_bookers,
    sum(if(is_mailed, 0, members))::BIGINT AS held_out,
    sum(if(is_mailed, 0, bookers))::BIGINT AS held_out_bookers
FROM campaign_results
WHERE is_mailed OR arm = 'holdout'
GROUP BY send_id, campaign, send_date
HAVING mailed > 0
ORDER BY send_date DESC, campaign
