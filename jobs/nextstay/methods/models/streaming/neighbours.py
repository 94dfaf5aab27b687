"""Incremental item neighbours (thesis, equation 8.1), with DOLORES's local models (algorithm 6) as an option.

Model 0 is the global one. Row ``hotel * model_count + model`` of ``pairs`` counts the guests that the hotel shares with
each other hotel. The first entries of a row are the hotel's neighbours. A hotel whose count rises replaces the weakest
neighbour if it is now more similar. So nothing is ever sorted, and a row with no more entries than there are neighbours
is exact.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numba.extending import register_jitable
from scipy.sparse import csr_matrix

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Floats, Ints
from nextstay.methods.models.streaming.rows import LENGTH, START, RaggedRows, append, find
from nextstay.methods.models.streaming.stream import TIE, UNRANKED, BookingArrays, Index, Stream, padded, rank_of
from nextstay.settings.streaming import DoloresSettings

CLUSTERING_ROUNDS = 10
# The two arrays of ``pairs``, 1 / √guests as models × hotels, and the number of neighbours. The inner loops pass and
# rebuild this, so it stays a plain tuple.
Links = tuple[Ints, Ints, Floats, int]


class NeighbourTrace(NamedTuple):
    """One value per booking."""

    rank: Ints
    moved_from: Ints  # The local model that the booking made the member leave, or 0.
    moved_to: Ints
    rank_before: Ints  # For a move: the hotel's rank under the model that the member left.
    rank_after: Ints  # And its rank under the model that they joined.


class NeighbourState(NamedTuple):
    """The arrays that the kernel changes in place, apart from the counts of pairs."""

    guests: Ints  # Hotels × models.
    profile_spans: Ints  # Members × (START, LENGTH, ROOM).
    profile_entries: Ints  # 2 × entries, with the hotels in the first row.
    local_model: Ints  # Per member.


class NeighbourOptions(NamedTuple):
    global_weight: float
    moves_members: bool
    recent_hotels: int  # The thesis's f.
    window: int  # The most hotels that a profile holds.
    is_static: bool


@dataclass(frozen=True)
class StreamNeighbours(Stored):
    pairs: RaggedRows
    guests: Ints  # Hotels × models.
    profiles: RaggedRows  # Each member's distinct hotels, the latest last.
    local_model: Ints  # Per member: from 1, and 0 before the first booking.

    @classmethod
    def start(cls, batch: Stream, config: DoloresSettings, seed: int) -> Self:
        guests = np.zeros((0, 1 + config.local_models), np.int32)
        learner = cls(
            RaggedRows.blank(), guests, RaggedRows.blank(), _cluster_members(batch, config.local_models, seed)
        )
        return learner.learn(batch, config.model_copy(update={"moves_members": False}))[0]

    def learn(self, stream: Stream, config: DoloresSettings, is_static: bool = False) -> tuple[Self, NeighbourTrace]:
        """Returns the learner after these bookings, and a trace of them.

        With ``is_static``, members' profiles and local models still change, but the counts do not.
        """
        guests = padded(self.guests, stream.hotel_count)
        is_shared = is_static and guests.size == len(self.pairs.spans)
        pairs = self.pairs if is_shared else self.pairs.grown(guests.size)
        profiles, local_model = self.profiles.grown(stream.member_count), padded(self.local_model, stream.member_count)
        trace = NeighbourTrace(np.full(len(stream), UNRANKED, np.int32), *np.zeros((4, len(stream)), np.int32))
        state = NeighbourState(guests, profiles.spans, profiles.cells, local_model)
        options = NeighbourOptions(
            config.global_weight, config.moves_members, config.recent_hotels, config.window, is_static
        )
        pair_entries, profile_entries = _learn(stream.arrays, _links(pairs, guests, config), state, options, trace)
        pairs = pairs if is_static else RaggedRows(pairs.spans, pair_entries).packed()
        return type(self)(pairs, guests, RaggedRows(profiles.spans, profile_entries).packed(), local_model), trace

    def scores(self, config: DoloresSettings) -> Floats:
        """Members × hotels."""
        scores = np.zeros((len(self.local_model), len(self.guests)), np.float32)
        links = _links(self.pairs, self.guests, config)
        _score_all(links, self.profiles.spans, self.profiles.cells, self.local_model, config.global_weight, scores)
        return scores


def _links(pairs: RaggedRows, guests: Ints, config: DoloresSettings) -> Links:
    norms = np.ascontiguousarray(1 / np.sqrt(np.maximum(guests.T, 1)), np.float32)
    return pairs.spans, pairs.cells, norms, config.neighbours


def _cluster_members(batch: Stream, count: int, seed: int) -> Ints:
    """Spherical k-means on members' sets of hotels. 0 for a member who is not in the batch."""
    members, member = np.unique(batch.member, return_inverse=True)
    local_model = np.zeros(members.max(initial=-1) + 1, np.int32)
    if count and len(members):
        booked = csr_matrix((np.ones(len(batch)), (member, batch.hotel))).sign()
        booked = csr_matrix(booked.multiply(1 / np.sqrt(booked.sum(axis=1))))
        label = np.random.default_rng(seed).integers(count, size=len(members))
        for _ in range(CLUSTERING_ROUNDS):
            centres = booked.T @ np.eye(count)[label]
            label = (booked @ (centres / np.maximum(np.linalg.norm(centres, axis=0), 1e-9))).argmax(axis=1)
        local_model[members] = label + 1
    return local_model


@njit(cache=True, inline="always")
def _neighbours(links: Links, model: Index, hotel: Index) -> tuple[Ints, Ints]:
    """Returns the hotel's neighbours in this model, and the number of guests that it shares with each."""
    spans, entries, norms, neighbours = links
    row = hotel * len(norms) + model
    start = spans[row, START]
    end = start + min(spans[row, LENGTH], neighbours)
    return entries[0, start:end], entries[1, start:end]


@register_jitable
def _add_similarities(links: Links, model: Index, profile: Ints, weight: float, scores: Floats) -> None:
    """Adds ``weight`` × sim(i, j) to the score of each neighbour j of each hotel i in ``profile``.

    sim(i, j) = shared guests / √(guests of i × guests of j)    (thesis, equation 8.1)
    """
    norm = links[2][model]
    for hotel in profile:
        others, counts = _neighbours(links, model, hotel)
        scale = np.float32(weight * norm[hotel])
        for place in range(len(others)):
            other = np.uint32(others[place])
            scores[other] += scale * np.float32(counts[place]) * norm[other]


@register_jitable
def _score(links: Links, local_model: Index, profile: Ints, global_weight: float, scores: Floats) -> None:
    """Adds ``global_weight`` times the global model's scores and the rest of the local model's (equation 8.2).

    A hotel in the profile also gets 1, which is its similarity to itself.
    """
    _add_similarities(links, np.int64(0), profile, global_weight if local_model else 1.0, scores)
    if local_model:
        _add_similarities(links, local_model, profile, 1 - global_weight, scores)
    for hotel in profile:
        scores[hotel] += 1


@njit(cache=True, nogil=True)
def _score_all(
    links: Links, spans: Ints, entries: Ints, local_model: Ints, global_weight: float, scores: Floats
) -> None:
    for member in range(len(scores)):
        profile = entries[0, spans[member, START] : spans[member, START] + spans[member, LENGTH]]
        _score(links, np.int64(local_model[member]), profile, global_weight, scores[member])


@register_jitable
def _local_rank(links: Links, model: Index, judged_on: Ints, profile: Ints, hotel: Index, zeros: Floats) -> int:
    """Returns the hotel's rank among the hotels that are new to the member, when scored from ``judged_on`` alone.

    ``zeros`` is scratch space with one zero per hotel. Only neighbours are written to, and they are reset afterwards.
    """
    is_reached = False
    for past in judged_on:
        is_reached = is_reached or find(_neighbours(links, model, past)[0], hotel) >= 0
    if not is_reached:
        return UNRANKED
    _add_similarities(links, model, judged_on, 1.0, zeros)
    threshold, rank = np.float32(zeros[hotel] * (1 - TIE)), 0
    for past in profile:
        zeros[past] = 0
    for past in judged_on:
        for other in _neighbours(links, model, past)[0]:
            rank += zeros[np.uint32(other)] >= threshold
            zeros[np.uint32(other)] = 0
    return rank


@register_jitable
def _count_pair(links: Links, used: int, model: Index, hotel: Index, other: Index) -> tuple[Links, int]:
    """Counts one more shared guest, and makes ``other`` a neighbour of ``hotel`` if it now beats the weakest one.

    Returns the links, whose entries may have moved to a larger array, and how many entries are in use.
    """
    spans, entries, norms, neighbours = links
    row, norm = hotel * len(norms) + model, norms[model]
    place = find(entries[0, spans[row, START] : spans[row, START] + spans[row, LENGTH]], other)
    if place < 0:
        place = spans[row, LENGTH]
        entries, used = append(spans, entries, used, row, other)
    others, counts = entries[0, spans[row, START] :], entries[1, spans[row, START] :]
    counts[place] += 1
    if place >= neighbours:
        weakest, least = place, np.float32(counts[place]) * norm[other]
        for near in range(neighbours):
            likeness = np.float32(counts[near]) * norm[np.uint32(others[near])]
            if likeness < least:
                weakest, least = near, likeness
        others[weakest], others[place] = others[place], others[weakest]
        counts[weakest], counts[place] = counts[place], counts[weakest]
    return (spans, entries, norms, neighbours), used


@njit(cache=True, nogil=True)
def _learn(
    bookings: BookingArrays, links: Links, state: NeighbourState, options: NeighbourOptions, trace: NeighbourTrace
) -> tuple[Ints, Ints]:
    """Tests on each booking in turn and then learns from it, as DOLORES does (thesis, algorithm 6).

    If another local model ranks the booked hotel higher than the member's own does (equation 8.3), the member moves
    there and keeps only their recent hotels. Fills in ``trace``. Returns the entries of the pairs and of the profiles,
    which may have moved to larger arrays.
    """
    member_of, hotel_of, is_tested, hidden, past = bookings
    guests, spans, entries, local_model = state
    global_weight, moves_members, recent, window, is_static = options
    ranks, moved_from, moved_to, rank_before, rank_after = trace
    norms, pairs_used, used = links[2], links[1].shape[1], entries.shape[1]
    zeros, model_count = np.zeros(len(guests), np.float32), len(norms)
    for booking in range(len(member_of)):
        member, hotel = np.int64(member_of[booking]), np.int64(hotel_of[booking])
        profile = entries[0, spans[member, START] : spans[member, START] + spans[member, LENGTH]]
        if model_count > 1 and not local_model[member]:
            # A newcomer joins the model where the first hotel is best known; an unknown hotel picks one by its number.
            local_model[member] = 1 + hotel % (model_count - 1)
            for model in range(1, model_count):
                if guests[hotel, model] > guests[hotel, local_model[member]]:
                    local_model[member] = model
        own = np.int64(local_model[member])

        if is_tested[booking]:
            scores = np.zeros(len(guests), np.float32)
            _score(links, own, profile, global_weight, scores)
            if scores[hotel]:
                ranks[booking] = rank_of(scores, hotel, past[hidden[booking, 0] : hidden[booking, 1]])

        place = find(profile, hotel)
        if place >= 0:  # A repeat booking changes no count. It only moves the hotel to the profile's end.
            for later in range(place + 1, len(profile)):
                profile[later - 1], profile[later] = profile[later], profile[later - 1]
            continue

        best: Index = own
        if moves_members and model_count > 2 and len(profile):
            own_rank = best_rank = _local_rank(links, own, profile, profile, hotel, zeros)
            for model in range(1, model_count):
                if model != own and best_rank > 1:
                    rank = _local_rank(links, model, profile[-recent:], profile, hotel, zeros)
                    if rank < best_rank:
                        best, best_rank = model, rank
            if best != own:
                moved_from[booking], moved_to[booking], local_model[member] = own, best, best
                rank_before[booking], rank_after[booking] = own_rank, best_rank

        # The global model counts the booking. So does the member's local model, unless they have just moved.
        for turn in range(0 if is_static else 2 if own and best == own else 1):
            model = int(turn * own)
            guests[hotel, model] += 1
            norms[model, hotel] = 1 / np.sqrt(guests[hotel, model])
            for other in profile:
                links, pairs_used = _count_pair(links, pairs_used, model, hotel, np.int64(other))
                links, pairs_used = _count_pair(links, pairs_used, model, np.int64(other), hotel)

        forgotten = max(0, len(profile) + 1 - (window if best == own else min(window, recent)))
        for kept in range(forgotten, len(profile)):
            profile[kept - forgotten] = profile[kept]
        spans[member, LENGTH] -= forgotten
        entries, used = append(spans, entries, used, member, hotel)
    return links[1], entries
