-- Where nothing is known of a member's taste, they get one of the hotel's biggest events, drawn by a hash. Always
-- taking the biggest would give most of the list the same event.
UPDATE picks
SET event_id = choice[1 + (md5_number_lower(member_id) % len(choice))::INTEGER]
FROM (
    SELECT hotel_id, arg_min(event_id, size_rank, getvariable('spread')) AS choice FROM event_hotels GROUP BY hotel_id
) AS big
WHERE big.hotel_id = picks.hotel_id AND picks.event_id IS NULL;
