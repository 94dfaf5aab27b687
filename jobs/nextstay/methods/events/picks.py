"""The inner loops of ``Packages``. Events are numbered from the biggest, so the lower number wins a tie.

``event``, ``hotel`` and ``liking`` are members × ranks, and the first two hold UNKNOWN where nothing is chosen yet.
``taste`` is rows × events and ``scores`` is rows × hotels, where row ``i`` belongs to member ``rows[i]``.
``near[near_starts[h]:near_starts[h + 1]]`` are the events in reach of hotel ``h``. ``acts`` gives each event a number
that it shares with the events of the same headliner.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from nextstay.methods.models.data import UNKNOWN, Floats, Ints


class HotelPairs(NamedTuple):
    """Pairs of a member and a hotel, each with the best event found for it so far."""

    starts: Ints  # Member ``m`` has the pairs ``order[starts[m]:starts[m + 1]]``.
    order: Ints
    hotel: Ints  # Per pair.
    event: Ints  # Per pair.
    liking: Floats  # Per pair: the member's taste for that event.


@njit(cache=True, nogil=True)
def best_near(rows: Ints, taste: Floats, near_starts: Ints, near: Ints, hotel_pairs: HotelPairs) -> None:
    """Sets each pair's event to the one near its hotel that the member likes best, if they like any."""
    starts, pairs, pair_hotel, pair_event, liking = hotel_pairs
    for i, member in enumerate(rows):
        for pair in pairs[starts[member] : starts[member + 1]]:
            for event in near[near_starts[pair_hotel[pair]] : near_starts[pair_hotel[pair] + 1]]:
                if taste[i, event] > liking[pair]:
                    pair_event[pair], liking[pair] = event, taste[i, event]


@njit(cache=True, nogil=True)
def best_liked(rows: Ints, taste: Floats, acts: Ints, event: Ints, liking: Floats) -> None:
    """Fills each member's ranks with the events that they like best, with at most one event of each act."""
    last = event.shape[1] - 1
    for i, member in enumerate(rows):
        own, chosen, liked, threshold = taste[i], event[member], liking[member], np.float32(0)
        for candidate in range(len(acts)):
            if own[candidate] > threshold:
                rank = 0  # It replaces the chosen event of the same act, or else takes an empty rank or the last.
                while rank < last and chosen[rank] != UNKNOWN and acts[chosen[rank]] != acts[candidate]:
                    rank += 1
                if own[candidate] > liked[rank]:
                    while rank and liked[rank - 1] < own[candidate]:
                        chosen[rank], liked[rank] = chosen[rank - 1], liked[rank - 1]
                        rank -= 1
                    chosen[rank], liked[rank] = candidate, own[candidate]
                    threshold = liked[last]


@njit(cache=True, nogil=True)
def complete(starts: Ints, listed: Ints, near_starts: Ints, near: Ints, acts: Ints, event: Ints, hotel: Ints) -> None:
    """Fills empty ranks with the biggest events near the member's hotels, ``listed[starts[m]:starts[m + 1]]``.

    Each chosen event then gets the first of those hotels that is in its reach.
    """
    for member in range(len(event)):
        own = listed[starts[member] : starts[member + 1]]
        for rank in range(event.shape[1]):
            if event[member, rank] == UNKNOWN:
                biggest = len(acts)
                for place in own:
                    for candidate in near[near_starts[place] : near_starts[place + 1]]:
                        if candidate >= biggest or _is_new(acts, candidate, event[member, :rank]):
                            biggest = min(biggest, candidate)
                            break
                if biggest == len(acts):
                    break
                event[member, rank] = biggest
            for place in own:
                events = near[near_starts[place] : near_starts[place + 1]]
                at = np.searchsorted(events, event[member, rank])
                if at < len(events) and events[at] == event[member, rank]:
                    hotel[member, rank] = place
                    break


@njit(cache=True, nogil=True)
def best_hotels(
    rows: Ints, scores: Floats, reach_starts: Ints, reach: Ints, distance: Floats, event: Ints, hotel: Ints
) -> None:
    """Gives each event without a hotel the best-scoring hotel in its reach, or the nearest of equals.

    Event ``e`` reaches ``reach[reach_starts[e]:reach_starts[e + 1]]``, and ``distance`` lines up with ``reach``.
    """
    for i, member in enumerate(rows):
        for rank in range(event.shape[1]):
            if event[member, rank] != UNKNOWN and hotel[member, rank] == UNKNOWN:
                best = reach_starts[event[member, rank]]
                for entry in range(best + 1, reach_starts[event[member, rank] + 1]):
                    if (scores[i, reach[entry]], -distance[entry]) > (scores[i, reach[best]], -distance[best]):
                        best = entry
                hotel[member, rank] = reach[best]


@register_jitable
def _is_new(acts: Ints, candidate: int, chosen: Ints) -> bool:
    """Whether none of the ``chosen`` events has the candidate's act."""
    is_new = True
    for event in chosen:
        is_new &= acts[event] != acts[candidate]
    return is_new
