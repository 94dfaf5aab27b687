description: >-
  One row per region of the grid. The regions tile the globe, and are small where hotels are dense.
kind: output
key: [grid_region_id]
columns:
  grid_region_id:
    type: text
    required: true
    description: The region, which keeps its id from night to night.
  region_index:
    type: int
    required: true
    min: 0
    description: Its position among this run's regions, from 0. Models know regions by it.
  name:
    type: text
    required: true
    description: A name of its own, after its hotels' cities or else the largest town in or near it.
  level:
    type: int
    required: true
    min: 1
    description: The level of its cells. Level 1 is the whole globe, and each further level halves width and height.
  hotel_count:
    type: int
    required: true
    min: 0
    description: The hotels in it, open or not.
  geometry:
    type: text
    required: true
    description: Its outline as WKT, in degrees of longitude and latitude (WGS 84). It is cut at the date line.
checks:
  hotel counts add up: >-
    SELECT grid_region_id FROM grid_regions
    LEFT JOIN (SELECT grid_region_id, count(*) AS mapped FROM hotel_grid_regions GROUP BY ALL) USING (grid_region_id)
    WHERE hotel_count != coalesce(mapped, 0)
