"""Rows of (hotel, count) that grow while a kernel runs. Memory follows the entries, never hotels × hotels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Ints, starts_of
from nextstay.methods.models.streaming.stream import Index, padded

START, LENGTH, ROOM = range(3)


@dataclass(frozen=True)
class Rows(Stored):
    spans: Ints  # Rows × (START, LENGTH, ROOM) in ``cells``.
    cells: Ints  # 2 × entries: the hotels, and the counts.

    @classmethod
    def blank(cls) -> Self:
        return cls(np.zeros((0, 3), np.int32), np.zeros((2, 0), np.int32))

    def grown(self, row_count: int) -> Self:
        """A copy with at least this many rows."""
        return type(self)(padded(self.spans, row_count), self.cells.copy())

    def packed(self, longest: int = 2**30) -> Self:
        """Without spare room, so that equal rows are equal arrays. Each row is cut to ``longest``."""
        lengths = np.minimum(self.spans[:, LENGTH], longest)
        starts = starts_of(lengths)
        entries = np.repeat(self.spans[:, START] - starts[:-1], lengths) + np.arange(starts[-1])
        return type(self)(
            np.column_stack([starts[:-1], lengths, lengths]).astype(np.int32), self.cells.take(entries, 1)
        )


@njit(cache=True)
def append(spans: Ints, cells: Ints, used: int, row: Index, hotel: Index) -> tuple[Ints, int]:
    """Add an entry with a count of 0. Returns the cells, which may be a new array, and how many of them are in use."""
    start, length = spans[row, START], spans[row, LENGTH]
    if length == spans[row, ROOM]:
        room = 2 * length + 2
        if used + room > cells.shape[1]:
            larger = np.empty((2, 2 * (used + room)), np.int32)
            for entry in range(used):
                larger[0, entry], larger[1, entry] = cells[0, entry], cells[1, entry]
            cells = larger
        for entry in range(length):
            cells[0, used + entry], cells[1, used + entry] = cells[0, start + entry], cells[1, start + entry]
        start, used = used, used + room
        spans[row, START], spans[row, ROOM] = start, room
    cells[0, start + length], cells[1, start + length] = hotel, 0
    spans[row, LENGTH] += 1
    return cells, used


@njit(cache=True)
def find(hotels: Ints, hotel: Index) -> Index:
    """The hotel's place among distinct ones, or -1. With no early exit, the processor compares many at once."""
    found, wanted = np.int32(0), np.int32(hotel)
    for place in range(len(hotels)):
        found = np.int32(found + (np.int32(place + 1) if hotels[place] == wanted else np.int32(0)))
    return found - 1
