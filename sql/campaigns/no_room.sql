-- Hotels that cannot take a member on their day of arrival, such as the one that they searched for: they have closed by
-- then, or are known to be full. A night that `availability` lacks is not known to be full.
CREATE OR REPLACE VIEW no_room AS
WITH arrivals AS (
    SELECT DISTINCT arrival FROM eligible WHERE arrival IS NOT NULL AND getvariable('checks_arrivals')
)
SELECT hotel_id, arrival FROM arrivals JOIN availability ON date = arrival WHERE rooms_available <= 0
UNION
SELECT hotel_id, arrival FROM arrivals JOIN offered_hotels ON closed_on <= arrival;
