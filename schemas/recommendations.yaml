description: >-
  One row per member and rank, over all open hotels, the member's past hotels included.
kind: output
key: [member_id, rank]
not_empty: true
columns:
  member_id:
    type: text
    required: true
    references: members.member_id
    description: The member.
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
  score:
    type: float
    required: true
    description: The chance that the member books this hotel within the horizon. With the thesis's routing it only orders one member's hotels.
  source:
    type: text
    required: true
    description: The model that put the hotel forward.
  reason_code:
    type: text
    required: true
    description: The kind of reason.
  reason:
    type: text
    required: true
    description: The reason, in English.
  reason_detail:
    type: text
    description: The hotel, brand or city that the reason names, for wording it in another language.
  is_repeat:
    type: bool
    required: true
    description: Whether the member has booked a stay there before.
checks:
  every member has a full list of distinct hotels: >-
    SELECT member_id FROM members
    LEFT JOIN (
      SELECT member_id, count(*) AS listed, count(DISTINCT hash(hotel_id)) AS different, max(rank) AS last
      FROM recommendations GROUP BY member_id
    ) USING (member_id)
    WHERE last IS NULL OR last != listed OR last != different OR last != (
      SELECT least(count(*), getvariable('list_length')) FROM open_hotels
    )
  hotels are open: SELECT 1 FROM recommendations ANTI JOIN open_hotels USING (hotel_id)
