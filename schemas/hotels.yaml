description: >-
  One row per hotel, open or closed.
kind: input
key: [hotel_id]
not_empty: true
columns:
  hotel_id:
    type: text
    required: true
    description: The hotel's id.
  hotel_index:
    type: int
    required: true
    derived: true
    description: Its position among this run's hotels in order of id, from 0. Models know hotels by it.
  name:
    type: text
    description: The name shown to members.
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
  city:
    type: text
    description: Its city.
  destination:
    type: text
    description: The destination that it is sold under, wider than a city.
  region:
    type: text
    description: The sales region, wider than a destination.
  country:
    type: text
    description: Its country.
  brand:
    type: text
    description: Its brand.
  stars:
    type: double
    min: 0
    max: 7
    description: Its star rating.
  segment:
    type: text
    description: Its market segment, such as economy or luxury.
  location_category:
    type: text
    description: Its kind of location, such as airport or seaside.
  amenities:
    type: list of text
    description: Names of what it offers.
  amenity_values:
    type: numbers_by_name
    derived: true
    description: The numbers and flags of the amenity_* columns, by name without the prefix.
  description:
    type: text
    description: Its description.
  url:
    type: text
    description: Its page.
  image_url:
    type: text
    description: A picture of it.
  price_from:
    type: double
    min: 0
    description: Its lowest nightly price.
  currency:
    type: text
    description: The currency of that price.
  opened_on:
    type: date
    description: Its first day. It is not recommended earlier.
  closed_on:
    type: date
    description: The day on which it closed. It is not recommended from then on.
