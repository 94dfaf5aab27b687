-- Each row of a booking as it was known when the as-of date began, with what orders the rows of one booking.
WITH flagged AS (
    SELECT
        *,
        cast(:as_of AS TIMESTAMP_NTZ) AS _as_of,
        cancelled_at IS NOT NULL OR coalesce(
            lower(status) RLIKE :cancelled AND NOT lower(status) RLIKE '(?:^|[^a-z])(?:not|non|no|free)[^a-z]+cancel',
            false
        ) AS _says_cancelled
    FROM {rows}
),
dated AS (
    SELECT
        *,
        -- A cancellation with no date of its own is dated by the row's change. With neither, it was always known.
        _says_cancelled AND coalesce(coalesce(cancelled_at, updated_at) < _as_of, true) AS is_cancelled,
        if(updated_at >= _as_of OR cancelled_at >= _as_of, greatest(updated_at, cancelled_at), NULL) AS _changed_later_at
    FROM flagged
)
SELECT
    coalesce(
        booking_id,
        left(md5(concat_ws('\u001f', member_id, hotel_id, string(booked_at), string(check_in))), 20)
    ) AS booking_id,
    if(_changed_later_at IS NULL OR is_cancelled, status, NULL) AS status,
    if(is_cancelled, cancelled_at, NULL) AS cancelled_at,
    if(updated_at < _as_of, updated_at, NULL) AS updated_at,
    coalesce(if(updated_at < _as_of, updated_at, NULL), if(is_cancelled, cancelled_at, NULL)) AS _known_at,
    * EXCEPT (booking_id, status, cancelled_at, updated_at, _as_of, _says_cancelled)
FROM dated
