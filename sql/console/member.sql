-- What the live run knows of one member.
SELECT member_id, country, language, tier, segment, booking_count, booking_chance, expected_revenue, is_lapsing
FROM (FROM members WHERE member_id = getvariable('member'))
LEFT JOIN (FROM member_profiles WHERE member_id = getvariable('member')) USING (member_id)
LEFT JOIN (FROM member_values WHERE member_id = getvariable('member')) USING (member_id);
