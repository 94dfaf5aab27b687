-- Two members of each segment.
SELECT member_id, segment, booking_count, last_booked_on
FROM member_profiles
WHERE member_id IN (SELECT unnest(min(member_id, 2)) FROM member_profiles GROUP BY segment)
ORDER BY booking_count DESC, member_id;
