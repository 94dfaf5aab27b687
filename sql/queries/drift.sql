-- What is changing: the clearest shifts of hotels, the largest flows between local models, and the latest topic drifts.
(
    SELECT
        'hotel' AS kind,
        coalesce(name, hotel_id) AS subject,
        format(
            '{}: {} from {:.2f}% to {:.2f}%',
            replace(shift, '_', ' '),
            if(shift LIKE '%booked', 'share of stays', 'mean position on lists'),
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
    SELECT 'members', format('{} from those who book {}', count(DISTINCT member_id), from_hotels), 'to those who book ' || to_hotels
    FROM member_moves
    GROUP BY from_hotels, to_hotels
    ORDER BY count(DISTINCT member_id) DESC, from_hotels, to_hotels
    LIMIT 5
)
UNION ALL
(
    SELECT 'topics', format('texts since {}', began_on), format('more: {}; less: {}', rising_words, falling_words)
    FROM topic_drifts
    ORDER BY drift_number DESC
    LIMIT 5
)
