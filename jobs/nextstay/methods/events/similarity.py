"""Event similarity (thesis, chapter 5, module 2), from vectors of venues and performers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.context.events import Events
from nextstay.methods.models.data import Floats, Ints, starts_of, unit_rows
from nextstay.methods.models.mfev import ENTRIES_PER_BLOCK


def interests(events: Events, owner: Ints, starts: Ints, possible: Ints) -> list[csr_matrix]:
    """Members × venues and members × performers. Member ``owner[s]`` may have come for any of stay ``s``'s events."""
    event_count, counts = len(events.day), np.diff(starts)
    # A stay counts once, however busy its city is.
    entries = (np.repeat(owner, counts), possible)
    interest = csr_matrix((1 / np.repeat(counts, counts), entries), shape=(owner.max(initial=-1) + 1, event_count))
    ones = np.ones(event_count, int)
    venues = csr_matrix((ones, events.venue, starts_of(ones)), shape=(event_count, events.venue_hotels.shape[0]))
    return [interest @ things for things in (venues, events.performers)]


@dataclass(frozen=True)
class Similarity:
    """Equation 5.2 without a table of pairs: the similarity of events a and b is ``(vectors[a] * signs) @ vectors[b]``.

    With v the cosine of the venues, p that of the performers and w the venue's weight, it is v − (1 − w) v + (1 − w) p
    if both events have performers, and otherwise v. A vector has one part for each of those three terms.
    """

    vectors: Floats
    signs: Floats

    @classmethod
    def of(cls, events: Events, venues: Floats, performers: Floats, venue_weight: float) -> Self:
        venue = _with_random_for_unseen(venues)[events.venue]
        cast = unit_rows(events.performers @ _with_random_for_unseen(performers))
        share = np.sqrt(1 - venue_weight) * (np.diff(events.performers.indptr) > 0)[:, None]
        signs = np.repeat([1, -1, 1], [venue.shape[1], venue.shape[1], cast.shape[1]])
        return cls(np.hstack([venue, share * venue, share * cast]).astype(np.float32), signs.astype(np.float32))


def nearest(vectors: Floats, count: int) -> tuple[Ints, Ints, Ints, Floats]:
    """Finds the ``count`` nearest neighbours of each non-zero vector. Returns positions, ranks, neighbours, cosines."""
    known = np.flatnonzero(vectors.any(axis=1))
    count = max(min(count, len(known) - 1), 0)
    neighbours, cosines = np.zeros((len(known), count), int), np.zeros((len(known), count), np.float32)
    block, all_vectors = max(1, ENTRIES_PER_BLOCK // max(len(known), 1)), vectors[known]
    for start in range(0, len(known), block):
        cosine = all_vectors[start : start + block] @ all_vectors.T
        rows = np.arange(len(cosine))
        cosine[rows, start + rows] = -np.inf
        for rank in range(count):
            best = cosine.argmax(axis=1)
            neighbours[start + rows, rank], cosines[start + rows, rank] = best, cosine[rows, best]
            cosine[rows, best] = -np.inf
    ranks = np.tile(np.arange(1, count + 1), len(known))
    return np.repeat(known, count), ranks, known[neighbours.ravel()], cosines.ravel().clip(-1, 1)


def _with_random_for_unseen(vectors: Floats) -> Floats:
    """Gives each zero vector, of a venue or performer that was not in the sample, a random direction.

    It is then similar to itself and, on average, to nothing else.
    """
    arbitrary = unit_rows(np.random.default_rng(0).standard_normal(vectors.shape))
    return np.where(vectors.any(axis=1, keepdims=True), vectors, arbitrary)
