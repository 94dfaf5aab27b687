-- DuckDB. The rows of `arrived` that are new, or that replace a different stored row.
-- The stored row competes as one more row of its booking, by the ingest's order: the later change wins, and then a
-- cancellation. So an old batch that is given again undoes nothing.
SELECT new.*, old.member_id AS former_member_id
FROM (FROM arrived EXCEPT FROM bookings SEMI JOIN arrived USING (booking_id)) AS new
LEFT JOIN bookings AS old USING (booking_id)
WHERE (coalesce(new.updated_at, new.cancelled_at, '-infinity'), new.is_cancelled)
    >= (coalesce(old.updated_at, old.cancelled_at, '-infinity'), coalesce(old.is_cancelled, false))
