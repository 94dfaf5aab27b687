-- The draw is a hash, so an inbox keeps its variant from send to send. Its salt differs from the holdout's, so each
-- variant has its share of the holdout.
CREATE TABLE audience AS
WITH variants AS (
    SELECT unnest(getvariable('variant_names')) AS name, unnest(getvariable('variant_starts')) AS start
), draws AS (
    SELECT *, md5_number_lower(getvariable('variant_salt') || inbox) / 2 ** 64 AS draw FROM eligible
)
SELECT draws.* EXCLUDE (draw) REPLACE (variants.name AS variant)
FROM draws
ASOF JOIN variants ON draw >= start;

CREATE TABLE unserved (member INTEGER);
