"""Rows of (hotel, count) that can grow while a kernel runs. Memory grows with the entries, not with hotels × hotels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Ints, run_positions, starts_of
from nextstay.methods.models.streaming.stream import Index, padded

START, LENGTH, ROOM = range(3)


@dataclass(frozen=True)
class RaggedRows(Stored):
    spans: Ints  # Rows × (START, LENGTH, ROOM) in ``cells``.
    cells: Ints  # 2 × entries: the hotels, and the counts. Stored models hold it under this name.

    @classmethod
    def blank(cls) -> Self:
        return cls(np.zeros((0, 3), np.int32), np.zeros((2, 0), np.int32))

    def grown(self, row_count: int) -> Self:
        """A copy with at least this many rows."""
        return type(self)(padded(self.spans, row_count), self.cells.copy())

    def packed(self, longest: int = 2**30) -> Self:
        """Returns a copy without spare room, so that equal rows give equal arrays. Each row is cut to ``longest``."""
        lengths = np.minimum(self.spans[:, LENGTH], longest)
        starts = starts_of(lengths)
        kept = run_positions(self.spans[:, START], lengths)
        return type(self)(np.column_stack([starts[:-1], lengths, lengths]).astype(np.int32), self.cells.take(kept, 1))


@njit(cache=True)
def append(spans: Ints, entries: Ints, used: int, row: Index, hotel: Index) -> tuple[Ints, int]:
    """Adds an entry with a count of 0 to a row. Returns the entries, perhaps a new array, and how many are in use."""
    start, length = spans[row, START], spans[row, LENGTH]
    if length == spans[row, ROOM]:
        room = 2 * length + 2
        if used + room > entries.shape[1]:
            larger = np.empty((2, 2 * (used + room)), np.int32)
            for entry in range(used):
                larger[0, entry], larger[1, entry] = entries[0, entry], entries[1, entry]
            entries = larger
        for entry in range(length):
            entries[0, used + entry], entries[1, used + entry] = entries[0, start + entry], entries[1, start + entry]
        start, used = used, used + room
        spans[row, START], spans[row, ROOM] = start, room
    entries[0, start + length], entries[1, start + length] = hotel, 0
    spans[row, LENGTH] += 1
    return entries, used


@njit(cache=True)
def find(hotels: Ints, hotel: Index) -> Index:
    """Returns the position of ``hotel`` in ``hotels``, which are distinct, or -1.

    The loop has no early exit, so that it compiles to vector instructions.
    """
    found, wanted = np.int32(0), np.int32(hotel)
    for place in range(len(hotels)):
        found = np.int32(found + (np.int32(place + 1) if hotels[place] == wanted else np.int32(0)))
    return found - 1
