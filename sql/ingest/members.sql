-- DuckDB. Members are everyone in the members file, and everyone with a booking.
SELECT *, true AS is_listed FROM listed
UNION ALL BY NAME
SELECT DISTINCT member_id, false AS is_listed FROM booked ANTI JOIN listed USING (member_id)
ORDER BY member_id
