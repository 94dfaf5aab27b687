description: >-
  One row per member, approach and rank, which pairs a coming event with an open hotel in its venue's reach. A member with no tastes and no event near their recommended hotels has no rows.
kind: output
key: [member_id, approach, rank]
columns:
  member_id:
    type: text
    required: true
    references: members.member_id
    description: The member.
  approach:
    type: text
    required: true
    values: [hotel_centric, event_centric]
    description: Which was chosen first, the hotel or the event.
  rank:
    type: int
    required: true
    min: 1
    description: 1 is the best.
  hotel_id:
    type: text
    required: true
    references: hotels.hotel_id
    description: The hotel.
  event_id:
    type: text
    required: true
    references: major_events.event_id
    description: The event.
  score:
    type: float
    required: true
    description: If hotel_centric, the hotel's score in recommendations. If event_centric, the member's taste for the event, from 0 (not personal) to 1.
  is_personal:
    type: bool
    required: true
    description: Whether the event was chosen by the member's tastes. If not, it is one of the biggest near their hotels.
  distance_km:
    type: double
    required: true
    min: 0
    description: The great-circle distance between the hotel and the venue.
checks:
  events lie in the future: >-
    SELECT 1 FROM hotel_event_recommendations
    SEMI JOIN (SELECT event_id FROM major_events WHERE starts_at::date <= getvariable('as_of')) USING (event_id)
  hotels are open: SELECT 1 FROM hotel_event_recommendations ANTI JOIN open_hotels USING (hotel_id)
  hotels are in reach, and still open on the day: >-
    SELECT 1 FROM hotel_event_recommendations AS offers
    JOIN major_events USING (event_id) JOIN hotels USING (hotel_id) LEFT JOIN venue_hotels USING (venue_id, hotel_id)
    WHERE offers.distance_km IS DISTINCT FROM venue_hotels.distance_km OR closed_on <= starts_at::date
