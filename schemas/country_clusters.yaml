description: >-
  One row per country of residence.
kind: output
key: [country]
columns:
  country:
    type: text
    required: true
    description: The country.
  cluster_id:
    type: int
    required: true
    min: 0
    description: Its cluster, which keeps its id from night to night. 0 means the models of everyone.
  booking_count:
    type: long
    required: true
    min: 0
    description: Stays booked by its residents.
