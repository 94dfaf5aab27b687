description: >-
  One row per booking made before the as-of date, cancelled ones included. The stays are the rows where is_cancelled is false.
kind: input
key: [booking_id]
not_empty: true
columns:
  booking_id:
    type: text
    description: >-
      The booking's id. Without one, it is derived from the member, hotel, booking time and check-in. Where one id covers
      several members or hotels, each further stay has ~ and eight characters after it.
  member_id:
    type: text
    required: true
    references: members.member_id
    description: Who booked.
  hotel_id:
    type: text
    required: true
    references: hotels.hotel_id
    description: The hotel booked.
  booked_at:
    type: timestamp
    required: true
    description: When the booking was made.
  check_in:
    type: date
    description: The day of arrival.
  check_out:
    type: date
    description: The day of departure.
  adults:
    type: int
    min: 0
    description: Adults in the party.
  children:
    type: int
    min: 0
    description: Children in the party.
  amount:
    type: double
    description: What the booking is worth. It is stored in the one reporting currency, or null if there is no rate.
  currency:
    type: text
    description: The currency in which the input gives the amount, if it names one.
  original_amount:
    type: double
    derived: true
    description: The amount in that currency, if the input names one.
  room_id:
    type: text
    description: Tells apart the rooms under one booking_id. They are stored as one booking, with the first room's id.
  rooms:
    type: text
    derived: true
    description: If the booking has several rooms, the values of each, as a JSON list.
  status:
    type: text
    description: The booking's state in the source system.
  cancelled_at:
    type: timestamp
    description: When it was cancelled.
  updated_at:
    type: timestamp
    description: When the row last changed. Among rows of one booking, the latest wins.
  is_cancelled:
    type: bool
    required: true
    derived: true
    description: Whether it was known to be cancelled, declined or a no-show when the as-of date began.
