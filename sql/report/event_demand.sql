-- Each coming event over all the hotels in its reach.
SELECT event_id, sum(interested_members)::BIGINT AS interested, sum(booked_stays)::BIGINT AS booked_stays
FROM event_demand
GROUP BY event_id
