description: >-
  One row per event at a major venue, past or coming. Cancelled, postponed and taken-down events, parking passes and the like are left out, and an event that is listed twice stands once.
kind: output
key: [event_id]
columns:
  event_id:
    type: text
    required: true
    description: The event's id.
  event_index:
    type: int
    required: true
    min: 0
    description: Its position among this run's major events in order of id, from 0. Models know events by it.
  title:
    type: text
    required: true
    description: Its title.
  starts_at:
    type: timestamp
    required: true
    description: When it starts, in the venue's local time.
  venue_id:
    type: text
    required: true
    references: major_venues.venue_id
    description: The venue.
  venue_name:
    type: text
    required: true
    description: The venue as the event's source spells it.
  city:
    type: text
    description: The venue's city.
  category:
    type: text
    description: Its kind, such as music or sports.
  url:
    type: text
    description: Its page.
