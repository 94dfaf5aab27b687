"""A grid over the globe that is fine where hotels are dense (thesis, section 6.3.1).

Points and cells are positions on a Z-order curve. A cell of any level is one stretch of that curve, so the cells are a
sorted list of starts, and finding a point's cell is a binary search.
"""

import heapq
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextstay.methods.models.data import Floats, Ints

DEEPEST_LEVEL = 25
SIDE = 2 ** (DEEPEST_LEVEL - 1)  # The deepest level's cells along each axis.
CODE_COUNT = SIDE**2
# The masks of the steps that move each bit of a number to twice its position.
_SHIFTS = [16, 8, 4, 2, 1]
_MASKS = [
    0xFFFFFFFF,
    0x0000FFFF0000FFFF,
    0x00FF00FF00FF00FF,
    0x0F0F0F0F0F0F0F0F,
    0x3333333333333333,
    0x5555555555555555,
]


@dataclass(frozen=True)
class Grid:
    """Per cell, in order along the curve. Regions are numbered in order of their first cells."""

    first_code: Ints
    level: Ints
    region: Ints

    @cached_property
    def first_cell(self) -> Ints:
        """Per region."""
        return np.unique(self.region, return_index=True)[1]

    @property
    def region_count(self) -> int:
        return len(self.first_cell)

    def region_of(self, codes: Ints) -> Ints:
        return self.region[_cell_of(self.first_code, codes)]

    def locate(self, latitude: Floats, longitude: Floats) -> Ints:
        return self.region_of(point_codes(latitude, longitude))

    def bounds(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Each cell's west, south, east and north edges, in degrees."""
        column, row, side = _gather(self.first_code), _gather(self.first_code >> 1), _side(self.level)
        west, east = (edge * 360 / SIDE - 180 for edge in (column, column + side))
        south, north = (edge * 180 / SIDE - 90 for edge in (row, row + side))
        return west, south, east, north


def point_codes(latitude: Floats, longitude: Floats) -> Ints:
    """A cell owns its western and southern edges. 180° east is 180° west, and a pole is one point, at longitude 0."""
    longitude = np.where(np.abs(latitude) == 90, 0, longitude)
    column = (np.floor(longitude / 360 * SIDE).astype(np.int64) + SIDE // 2) % SIDE
    row = np.minimum(np.floor(latitude / 180 * SIDE).astype(np.int64) + SIDE // 2, SIDE - 1)
    return _code(column, row)


def make_grid(latitude: Floats, longitude: Floats, levels: int, max_hotels: int) -> Grid:
    """Only a cell of the last level can hold more than ``max_hotels`` of these hotels."""
    first_code, level, hotel_count = _split(np.sort(point_codes(latitude, longitude)), levels, max_hotels)
    return Grid(first_code, level, _merge(_neighbours(first_code, level), hotel_count, max_hotels))


def _split(codes: Ints, levels: int, max_hotels: int) -> tuple[Ints, Ints, Ints]:
    cells, found = np.zeros(1, np.int64), []
    for level in range(1, levels + 1):
        length = 4 ** (DEEPEST_LEVEL - level)
        count = np.searchsorted(codes, cells + length) - np.searchsorted(codes, cells)
        is_split = (count > max_hotels) & (level < levels)
        found.append(np.stack([cells, np.full(len(cells), level), count])[:, ~is_split])
        cells = (cells[is_split, None] + np.arange(4) * (length // 4)).ravel()
    leaves = np.concatenate(found, axis=1)
    first_code, leaf_level, hotel_count = leaves[:, np.argsort(leaves[0])]
    return first_code, leaf_level, hotel_count


def _neighbours(first_code: Ints, level: Ints) -> Ints:
    """Pairs of cells of one level that share an edge, across the date line too."""
    column, row, side = _gather(first_code), _gather(first_code >> 1), _side(level)
    east, north = _code((column + side) % SIDE, row), _code(column, np.where(row + side < SIDE, row + side, row))
    cell, other = np.tile(np.arange(len(level)), 2), _cell_of(first_code, np.concatenate([east, north]))
    return np.column_stack([cell, other])[(level[cell] == level[other]) & (cell != other)]


def _merge(neighbours: Ints, hotel_count: Ints, max_hotels: int) -> Ints:
    """Each cell's region, after joining the two emptiest neighbours again and again."""
    leader, hotels = list(range(len(hotel_count))), hotel_count.tolist()

    def leader_of(cell: int) -> int:
        while leader[cell] != cell:
            leader[cell] = leader[leader[cell]]
            cell = leader[cell]
        return cell

    queue = [(hotels[cell] + hotels[other], cell, other) for cell, other in neighbours.tolist()]
    heapq.heapify(queue)
    while queue:
        queued_total, cell, other = heapq.heappop(queue)
        first, second = sorted((leader_of(cell), leader_of(other)))
        total = hotels[first] + hotels[second]
        if first == second or total > max_hotels:
            continue
        if total > queued_total:  # One side has grown since, so emptier pairs may come first.
            heapq.heappush(queue, (total, cell, other))
        else:
            leader[second], hotels[first] = first, total
    return np.unique([leader_of(cell) for cell in range(len(leader))], return_inverse=True)[1].astype(np.int32)


def _cell_of(first_code: Ints, codes: Ints) -> Ints:
    return np.searchsorted(first_code, codes, "right") - 1


def _side(level: Ints) -> Ints:
    return 2 ** (DEEPEST_LEVEL - level.astype(np.int64))


def _code(column: Ints, row: Ints) -> Ints:
    return _spread(column) | _spread(row) << 1


def _spread(numbers: Ints) -> Ints:
    for shift, mask in zip(_SHIFTS, _MASKS[1:], strict=True):
        numbers = (numbers | numbers << shift) & mask
    return numbers


def _gather(codes: Ints) -> Ints:
    """Undoes ``_spread``, ignoring the odd bits."""
    numbers = codes & _MASKS[-1]
    for shift, mask in zip(_SHIFTS[::-1], _MASKS[-2::-1], strict=True):
        numbers = (numbers | numbers >> shift) & mask
    return numbers
