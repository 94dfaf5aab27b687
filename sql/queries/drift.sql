-- What is changing: the clearest shifts of hotels, the largest flows between local models, and the latest topic drifts.
-- A row's subject and change read as one sentence.
(
    SELECT
        'hotel' AS kind,
        coalesce(name, hotel_id) AS subject,
        format(
            CASE shift
                WHEN 'more_booked' THEN 'is booked more: {1:.2f}% of all stays, up from {0:.2f}%'
                WHEN 'less_booked' THEN 'is booked less: {1:.2f}% of all stays, down from {0:.2f}%'
                WHEN 'less_expected' THEN 'draws new kinds of guest: on average it was in their top {1:.0f}% of hotels, against {0:.0f}% before'
                ELSE 'draws more of its usual kind of guest: on average it was in their top {1:.0f}% of hotels, against {0:.0f}% before'
            END,
            100 * value_before,
            100 * value_now
        ) AS change
    FROM hotel_shifts
    JOIN hotels USING (hotel_id)
    ORDER BY z_score DESC, hotel_id, shift
    LIMIT 10
)
UNION ALL
(
    SELECT
        'members',
        format('{} member{}', count(DISTINCT member_id), if(count(DISTINCT member_id) = 1, '', 's')),
        format('began to book like the guests of “{}”, and less like those of “{}”', to_hotels, from_hotels)
    FROM member_moves
    GROUP BY from_hotels, to_hotels
    ORDER BY count(DISTINCT member_id) DESC, from_hotels, to_hotels
    LIMIT 5
)
UNION ALL
(
    SELECT 'topics', format('Texts since {}', began_on), format('speak more of “{}”, and less of “{}”', rising_words, falling_words)
    FROM topic_drifts
    ORDER BY drift_number DESC
    LIMIT 5
)
