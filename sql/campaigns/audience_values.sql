-- Scores are chances, so their sum is the bookings to expect. Decimals add up the same in any order.
CREATE TABLE audience_values AS
SELECT member, sum(score::DECIMAL(18, 11)) AS value
FROM (SELECT member, max(score) AS score FROM offers GROUP BY member, hotel)
GROUP BY member;
