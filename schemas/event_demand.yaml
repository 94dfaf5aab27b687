description: >-
  One row per coming event that packages can offer (from events.min_lead_days to the horizon) and open hotel in its reach.
kind: output
key: [event_id, hotel_id]
columns:
  event_id:
    type: text
    required: true
    references: major_events.event_id
    description: The event.
  hotel_id:
    type: text
    required: true
    references: hotels.hotel_id
    description: The hotel.
  distance_km:
    type: double
    required: true
    min: 0
    description: The great-circle distance between the hotel and the venue.
  interested_members:
    type: long
    required: true
    min: 0
    description: >-
      Members whose tastes put the event among their packages, with this as the hotel for it. A member counts at one hotel
      per event. It measures interest, and is no forecast of bookings.
  event_interested_members:
    type: long
    required: true
    min: 0
    description: The same over all the event's hotels.
  booked_stays:
    type: long
    required: true
    min: 0
    description: Stays that are booked at the hotel for the event's night, for whatever reason.
