"""The baseline of a stream: the hotels that have been booked most so far."""

import numpy as np
from numba import njit

from nextstay.methods.models.data import Bools, Floats, Ints
from nextstay.methods.models.streaming.stream import UNRANKED, Stream, rank_of


def popularity_ranks(stream: Stream) -> Ints:
    ranks, counts = np.full(len(stream), UNRANKED, np.int32), np.zeros(stream.hotel_count, np.float32)
    _count(stream.hotel, stream.is_tested, stream.hidden, stream.past, counts, ranks)
    return ranks


@njit(cache=True)
def _count(hotel_of: Ints, is_tested: Bools, hidden: Ints, past: Ints, counts: Floats, ranks: Ints) -> None:
    for booking, hotel in enumerate(hotel_of):
        if is_tested[booking] and counts[hotel]:
            ranks[booking] = rank_of(counts.copy(), hotel, past[hidden[booking, 0] : hidden[booking, 1]])
        counts[hotel] += 1
