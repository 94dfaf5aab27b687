description: >-
  One row per major event and performer, as the source lists them or else as found in the title.
kind: output
key: [event_id, performer]
columns:
  event_id:
    type: text
    required: true
    references: major_events.event_id
    description: The event.
  performer:
    type: text
    required: true
    description: An artist or a team, spelled the same way in all its events.
  position:
    type: int
    required: true
    min: 1
    description: 1 is the headliner, or the team that is named first.
