"""Ids that regions keep from night to night, although a new hotel can split a cell or change a merge."""

from collections import Counter

import numpy as np

from nextstay.methods.models.data import Ints
from nextstay.methods.regions.grid import CODE_COUNT, DEEPEST_LEVEL, Grid


def region_ids(grid: Grid, hotel_codes: Ints, previous: tuple[Grid, list[str]] | None) -> list[str]:
    """A region takes over a previous id where it can. Otherwise its id is the path of quarters to its first cell."""
    ids = _inherited(grid, hotel_codes, *previous) if previous else {}
    taken = set(previous[1] if previous else ())
    for region, cell in enumerate(grid.first_cell):
        if region not in ids:
            path = np.base_repr(int(grid.first_code[cell]), 4).zfill(DEEPEST_LEVEL - 1)
            new_id = "R" + path[: grid.level[cell] - 1]
            while new_id in taken:
                new_id += "0"
            taken.add(new_id)
            ids[region] = new_id
    return [ids[region] for region in range(grid.region_count)]


def _inherited(grid: Grid, hotel_codes: Ints, old_grid: Grid, old_ids: list[str]) -> dict[int, str]:
    """Pairs tonight's regions with the old ones: first those that share the most hotels, then the most area."""

    def pairs(codes: Ints) -> list[tuple[int, int]]:
        return list(zip(grid.region_of(codes).tolist(), old_grid.region_of(codes).tolist(), strict=True))

    hotels = Counter(pairs(hotel_codes))
    area: Counter[tuple[int, int]] = Counter()
    stretches = np.union1d(grid.first_code, old_grid.first_code)
    for pair, length in zip(pairs(stretches), np.diff(stretches, append=CODE_COUNT).tolist(), strict=True):
        area[pair] += length

    ids, unclaimed = {}, dict(enumerate(old_ids))
    for region, old in sorted(area, key=lambda pair: (-hotels[pair], -area[pair], pair)):
        if region not in ids and old in unclaimed:
            ids[region] = unclaimed.pop(old)
    return ids
