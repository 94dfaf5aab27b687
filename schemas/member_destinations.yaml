description: >-
  One row per member and rank (3 by default): the regions with an open hotel that the member is likeliest to want. Empty without check-ins.
kind: output
key: [member_id, rank]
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
  grid_region_id:
    type: text
    required: true
    references: grid_regions.grid_region_id
    description: The region.
  name:
    type: text
    required: true
    description: The region's name.
  score:
    type: float
    required: true
    description: The similar visitors' mean preference for the region. It only orders one member's regions.
  is_repeat:
    type: bool
    required: true
    description: Whether the member has booked a stay in the region before.
  is_personal:
    type: bool
    required: true
    description: False when no visitor shares a region with the member, who then gets the preferences of all visitors.
