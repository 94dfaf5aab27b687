-- Members are everyone in the members file, and everyone with a booking.
SELECT *, listed.member_id IS NOT NULL AS is_listed
FROM {listed} AS listed
FULL JOIN (SELECT DISTINCT member_id FROM {bookings}) AS booked USING (member_id)
