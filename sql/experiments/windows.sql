-- Over the sends in the table `sends`, and a share of the members.
CREATE MACRO is_sampled(id) AS getvariable('share') = 1 OR hash(id) / 2 ** 64 < getvariable('share');

-- Members stay in the arm that they were drawn into.
CREATE VIEW drawn AS
SELECT send, campaign, send_date, member_id, arm, variant
FROM ledger_members
JOIN sends USING (send_id)
WHERE is_sampled(member_id);

-- A campaign's holdout can last from send to send. What a member does after their first send may then be an effect of
-- it, so only what came before that one may be used to predict.
CREATE VIEW first_sends AS
SELECT campaign, member_id, min(send_date) AS first_date FROM drawn GROUP BY campaign, member_id;

-- One row per send and member who booked in its window. Bookings at any hotel count, since an email that only moves a
-- stay between our hotels earns nothing. A booking in several windows of a campaign is credited to the latest send.
CREATE TABLE booked AS
WITH in_windows AS (
    SELECT
        send, send_id, member_id, hotel_id, amount,
        send_date = max(send_date) OVER (PARTITION BY campaign, member_id, booked_at) AS is_credited
    FROM bookings
    JOIN sends ON booked_at >= send_date::TIMESTAMP AND booked_at < (send_date + getvariable('days'))::TIMESTAMP
    SEMI JOIN ledger_members USING (send_id, member_id)
    WHERE NOT is_cancelled AND is_sampled(member_id)
),
marked AS (
    SELECT *, (send_id, member_id, hotel_id) IN (
        SELECT (send_id, member_id, hotel_id)
        FROM ledger_slots
        SEMI JOIN in_windows USING (send_id, member_id, hotel_id)
    ) AS is_shown
    FROM in_windows
)
SELECT
    send,
    member_id,
    count(*) AS bookings,
    count(*) FILTER (is_shown) AS shown_bookings,
    coalesce(sum(amount), 0) AS revenue,
    count(*) - count(amount) AS unpriced_bookings,
    count(*) FILTER (is_credited) AS credited_bookings,
    count(*) FILTER (is_credited AND is_shown) AS credited_shown_bookings,
    coalesce(sum(amount) FILTER (is_credited), 0) AS credited_revenue,
    count(*) FILTER (is_credited AND amount IS NULL) AS credited_unpriced_bookings
FROM marked
GROUP BY send, member_id;
