description: >-
  One row per event, from the input files or a crawl.
kind: input
key: [event_id]
columns:
  event_id:
    type: text
    required: true
    description: The event's id.
  title:
    type: text
    required: true
    description: Its title.
  starts_at:
    type: timestamp
    required: true
    description: When it starts, in the venue's local time.
  ends_at:
    type: timestamp
    description: When it ends, in the venue's local time.
  venue_name:
    type: text
    required: true
    description: The venue as the source spells it.
  city:
    type: text
    description: The venue's city.
  country:
    type: text
    description: The venue's country.
  latitude:
    type: double
    min: -90
    max: 90
    description: Degrees north.
  longitude:
    type: double
    min: -180
    max: 180
    description: Degrees east.
  performers:
    type: list of text
    description: Who performs, headliner first, if the source says.
  category:
    type: text
    description: Its kind, such as music or sports.
  status:
    type: text
    description: Its state at the source, such as cancelled or postponed.
  url:
    type: text
    description: Its page.
