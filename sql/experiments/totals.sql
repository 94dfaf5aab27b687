-- The sums of campaign_results, over one range of members.
SELECT
    send,
    CASE WHEN arm = 'treated' THEN coalesce(variant, arm) ELSE arm END AS arm,
    arm = 'treated' AS is_mailed,
    count(*) AS members,
    count(booked.bookings) AS bookers,
    coalesce(sum(COLUMNS('.*bookings$')), 0)::BIGINT AS '\0',
    coalesce(sum(COLUMNS('.*revenue$')), 0) AS '\0'
FROM drawn
LEFT JOIN booked USING (send, member_id)
GROUP BY ALL;
