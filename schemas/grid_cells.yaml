description: >-
  One row per cell of the grid. The next night compares its own cells with these to keep the regions' ids.
kind: working
key: [first_code]
columns:
  first_code:
    type: long
    required: true
    min: 0
    description: Where the cell starts on a Z-order curve over the globe. It ends where the next one starts.
  level:
    type: int
    required: true
    min: 1
    description: Its level.
  region_index:
    type: int
    required: true
    references: grid_regions.region_index
    description: Its region.
checks:
  cells tile the globe: >-
    SELECT first_code FROM grid_cells
    QUALIFY first_code != coalesce(lag(first_code + (1::BIGINT << (2 * (25 - level)))) OVER (ORDER BY first_code), 0)
      OR sum(1::BIGINT << (2 * (25 - level))) OVER () != 1::BIGINT << 48
