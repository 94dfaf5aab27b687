"""The inner loops of ``Packages``. Events are numbered from the biggest, so the lower number wins a tie.

``event`` and ``hotel`` are members × ranks, UNKNOWN where nothing is chosen yet. Row ``i`` of ``taste`` or ``scores``
belongs to member ``rows[i]``. ``near[near_starts[h]:near_starts[h + 1]]`` are the events in reach of hotel ``h``.
"""

import numpy as np
from numba import njit

from nextstay.methods.models.data import UNKNOWN, Floats, Ints


@njit(cache=True, nogil=True)
def best_near(
    rows: Ints,
    taste: Floats,
    starts: Ints,
    pairs: Ints,
    pair_hotel: Ints,
    near_starts: Ints,
    near: Ints,
    pair_event: Ints,
    liking: Floats,
) -> None:
    """Gives each of member ``m``'s ``pairs[starts[m]:starts[m + 1]]`` the best-liked event near its hotel, if any."""
    for i, member in enumerate(rows):
        for pair in pairs[starts[member] : starts[member + 1]]:
            for event in near[near_starts[pair_hotel[pair]] : near_starts[pair_hotel[pair] + 1]]:
                if taste[i, event] > liking[pair]:
                    pair_event[pair], liking[pair] = event, taste[i, event]


@njit(cache=True, nogil=True)
def best_liked(rows: Ints, taste: Floats, acts: Ints, event: Ints, liking: Floats) -> None:
    """Fills the ranks with the best-liked events, each of another act."""
    last = event.shape[1] - 1
    for i, member in enumerate(rows):
        own, chosen, liked, bar = taste[i], event[member], liking[member], np.float32(0)
        for candidate in range(len(acts)):
            if own[candidate] > bar:
                rank = 0  # It takes the place of its act's event, or else an empty one or the last.
                while rank < last and chosen[rank] != UNKNOWN and acts[chosen[rank]] != acts[candidate]:
                    rank += 1
                if own[candidate] > liked[rank]:
                    while rank and liked[rank - 1] < own[candidate]:
                        chosen[rank], liked[rank] = chosen[rank - 1], liked[rank - 1]
                        rank -= 1
                    chosen[rank], liked[rank] = candidate, own[candidate]
                    bar = liked[last]


@njit(cache=True, nogil=True)
def complete(starts: Ints, listed: Ints, near_starts: Ints, near: Ints, acts: Ints, event: Ints, hotel: Ints) -> None:
    """Fills empty ranks with the biggest events near a member's listed hotels. An event gets the first it reaches."""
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
    """Gives each event without a hotel the best in its reach, and among equals the nearest."""
    for i, member in enumerate(rows):
        for rank in range(event.shape[1]):
            if event[member, rank] != UNKNOWN and hotel[member, rank] == UNKNOWN:
                best = reach_starts[event[member, rank]]
                for entry in range(best + 1, reach_starts[event[member, rank] + 1]):
                    if (scores[i, reach[entry]], -distance[entry]) > (scores[i, reach[best]], -distance[best]):
                        best = entry
                hotel[member, rank] = reach[best]


@njit(cache=True, nogil=True)
def _is_new(acts: Ints, candidate: int, chosen: Ints) -> bool:
    is_new = True
    for event in chosen:
        is_new &= acts[event] != acts[candidate]
    return is_new
