description: >-
  One row per stay and possible event. The hotel is in the reach of the event's venue, and the event starts between the day before check-in and the day after check-out. The rows are worked out when you query them, so filter by member where you can.
kind: output
query: |-
  SELECT stays.member_id, stays.booking_id, calendar.event_id
  FROM (
      -- A row for each day of a stay. Days outside the span of the events are left out, as a date can be mistyped.
      SELECT member_id, booking_id, hotel_id,
          unnest(generate_series(greatest(check_in - 1, first_day), least(check_out + 1, last_day), INTERVAL 1 DAY))::DATE AS day
      FROM limited_profiles, (SELECT min(starts_at)::DATE AS first_day, max(starts_at)::DATE AS last_day FROM major_events)
  ) AS stays
  JOIN (
      SELECT hotel_id, starts_at::DATE AS day, event_id FROM venue_hotels JOIN major_events USING (venue_id)
  ) AS calendar USING (hotel_id, day)
key: [member_id, booking_id, event_id]
columns:
  member_id:
    type: text
    required: true
    description: The member.
  booking_id:
    type: text
    required: true
    description: The stay.
  event_id:
    type: text
    required: true
    references: major_events.event_id
    description: An event that could have been the reason for the stay.
