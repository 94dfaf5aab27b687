-- The members with one of some ids, or with the typed id in any letter case.
SELECT member_id, segment, booking_count, last_booked_on
FROM member_profiles
WHERE lower(member_id) = lower(getvariable('who')) OR list_contains(getvariable('ids')::TEXT[], member_id)
ORDER BY member_id
LIMIT 50;
