description: >-
  One row per known artist, from the input files or a crawl.
kind: input
step: ingest
key: [name]
columns:
  name:
    type: text
    required: true
    description: The artist's name.
