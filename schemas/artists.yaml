description: >-
  One row per known artist, from the input files or a crawl.
kind: input
key: [name]
columns:
  name:
    type: text
    required: true
    description: The artist's name.
