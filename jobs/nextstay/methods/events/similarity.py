"""Module 2: vectors for venues and performers from the all-inclusive profiles, and how alike two events are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.context.events import Events
from nextstay.methods.models.data import Floats, Ints, starts_of
from nextstay.methods.models.mfev import BLOCK_CELLS, unit_rows


def interests(events: Events, owner: Ints, starts: Ints, possible: Ints) -> list[csr_matrix]:
    """Members × venues and members × performers. Member ``owner[s]`` may have come for any of stay ``s``'s events."""
    event_count, counts = len(events.day), np.diff(starts)
    # A stay counts once, however busy its city is.
    cells = (np.repeat(owner, counts), possible)
    interest = csr_matrix((1 / np.repeat(counts, counts), cells), shape=(owner.max(initial=-1) + 1, event_count))
    ones = np.ones(event_count, int)
    venues = csr_matrix((ones, events.venue, starts_of(ones)), shape=(event_count, events.venue_hotels.shape[0]))
    return [interest @ things for things in (venues, events.performers)]


@dataclass(frozen=True)
class Similarity:
    """Eq. 5.2 without a table of pairs: that of events a and b is ``(vectors[a] * signs) @ vectors[b]``.

    It is the cosine of the venues, of which a share is taken off and given to the cosine of the performers when both
    events have some. The three parts of a vector are those three terms.
    """

    vectors: Floats
    signs: Floats

    @classmethod
    def of(cls, events: Events, venues: Floats, performers: Floats, venue_weight: float) -> Self:
        venue = _with_strangers(venues)[events.venue]
        cast = unit_rows(events.performers @ _with_strangers(performers))
        share = np.sqrt(1 - venue_weight) * (np.diff(events.performers.indptr) > 0)[:, None]
        signs = np.repeat([1, -1, 1], [venue.shape[1], venue.shape[1], cast.shape[1]])
        return cls(np.hstack([venue, share * venue, share * cast]).astype(np.float32), signs.astype(np.float32))


def nearest(vectors: Floats, count: int) -> tuple[Ints, Ints, Ints, Floats]:
    """Rows of a thing, a rank, its neighbour and their cosine, among the things that have a vector."""
    known = np.flatnonzero(vectors.any(axis=1))
    count = max(min(count, len(known) - 1), 0)
    neighbours, cosines = np.zeros((len(known), count), int), np.zeros((len(known), count), np.float32)
    block, all_vectors = max(1, BLOCK_CELLS // max(len(known), 1)), vectors[known]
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


def _with_strangers(vectors: Floats) -> Floats:
    """What the sample never saw gets an arbitrary direction, which is like itself and on average like nothing else."""
    arbitrary = unit_rows(np.random.default_rng(0).standard_normal(vectors.shape))
    return np.where(vectors.any(axis=1, keepdims=True), vectors, arbitrary)
