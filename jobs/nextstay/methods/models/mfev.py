"""Tastes for events, and MFev, which picks events first and then a hotel for each (thesis, chapter 5, modules 4-5).

A coming event has no stays linked to it yet, so every event is represented by its venue and its performers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix, diags, hstack
from threadpoolctl import threadpool_limits

from nextstay.imports import IMPORT_LOCK
from nextstay.methods.models.base import Composite, Model
from nextstay.methods.models.bpr import BPR
from nextstay.methods.models.context.events import Events
from nextstay.methods.models.data import UNKNOWN, Floats, Ints, Members, unit_rows
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.scores import Scores
from nextstay.methods.models.sparse import add_product, parts
from nextstay.settings import Settings

MAX_TRAINING_MEMBERS = 20_000
# The most entries of a dense matrix, such as members × hotels, that are held in memory at once.
ENTRIES_PER_BLOCK = 2**22
TASTES_PER_BLOCK = 2**20


def learn_factors(interest: csr_matrix, factors: int, seed: int) -> Floats:
    """Learns a unit vector for each column of members × venues or performers, by WRMF. An empty column gets zeros."""
    vectors = np.zeros((interest.shape[1], factors), np.float32)
    if not interest.nnz:
        return vectors
    with IMPORT_LOCK:
        from implicit.cpu.als import AlternatingLeastSquares

    seen = np.unique(interest.indices)
    confidence = interest[np.diff(interest.indptr) > 0][:, seen].astype(np.float32)
    confidence.data = 1 + 20 * np.log1p(confidence.data)
    with threadpool_limits(1):
        model = AlternatingLeastSquares(factors, regularization=1.0, iterations=5, num_threads=1, random_state=seed)
        model.fit(confidence, show_progress=False)
    vectors[seen] = unit_rows(model.item_factors)
    return vectors


@dataclass(frozen=True)
class EventTastes(Model):
    """A hotel's score is the member's taste for the best coming event in its reach.

    A taste is the event's mean similarity to the events that are linked to the member's stays. Half of a similarity
    comes from the venue and performers that two events share. The other half is the cosine of their factors, so that
    similar venues and performers count too.
    """

    name = "event_tastes"

    features: csr_matrix  # Events × (venues, then performers), with rows of length 1.
    factors: Floats  # (Venues, then performers) × factors.
    min_linked_events: int
    coming: Ints  # The events within the horizon that have a hotel in reach, in order of venue.
    coming_venue: Ints
    venue_hotels: csr_matrix

    @classmethod
    def missing_input(cls, context: ModelContext) -> str | None:
        return None if context.events else "events"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        events, config = context.events, settings.events
        assert events is not None
        features = _features(events, config.venue_weight)
        links = _links(members, len(events.day), config.min_linked_events)
        learners = np.flatnonzero(np.diff(links.indptr))
        learners = learners[np.argsort(members.key[learners], kind="stable")[:MAX_TRAINING_MEMBERS]]
        factors = learn_factors(links[learners] @ features, config.factors, settings.seed)

        has_hotel = np.diff(events.venue_hotels.indptr)[events.venue] > 0
        coming = np.flatnonzero(
            has_hotel & (events.day >= context.day) & (events.day <= context.day + context.horizon_days)
        )
        coming = coming[np.argsort(events.venue[coming], kind="stable")]
        return cls(features, factors, config.min_linked_events, coming, events.venue[coming], events.venue_hotels)

    def tastes(self, members: Members, events: Ints, order: Literal["C", "F"] = "C") -> Iterator[tuple[Ints, Floats]]:
        """Yields blocks of the members who have tastes: their positions, and their tastes for ``events``, from 0 to 1.

        ``order`` is the memory layout of the tastes. The taste is 0 for an event that one of the member's stays is
        already linked to.
        """
        links = _links(members, self.features.shape[0], self.min_linked_events)
        personal = np.flatnonzero(np.diff(links.indptr) if len(events) else [])
        if not len(personal):
            return
        links, wanted = links[personal], self.features[events]
        counts, linked = np.diff(links.indptr), self.features[links.indices]
        shares = np.repeat(0.5 / counts, counts).astype(np.float32)
        halves = csr_matrix((shares, np.arange(links.nnz), links.indptr), shape=(len(personal), links.nnz))
        own_vectors, vectors = halves @ unit_rows(linked @ self.factors), unit_rows(wanted @ self.factors)
        (starts, columns, values), features = parts(halves @ linked), parts(wanted.T.tocsr())
        booked_row, booked_event = links[:, events].nonzero()

        block = max(16, TASTES_PER_BLOCK // len(events) // 16 * 16)
        for start in range(0, len(personal), block):
            rows = personal[start : start + block]
            taste = np.empty((len(rows), len(events)), np.float32, order)
            np.matmul(own_vectors[start : start + block], vectors.T, out=taste)
            add_product((starts[start:], columns, values), features, taste)
            booked = slice(*booked_row.searchsorted([start, start + block]))
            taste[booked_row[booked] - start, booked_event[booked]] = 0
            yield rows, np.clip(taste, 0, 1, out=taste)

    def venue_tastes(self, members: Members) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Blocks of rows, the venues with a coming event, and venues × rows: the taste for the best event there."""
        venues, venue = np.unique(self.coming_venue, return_inverse=True)
        for rows, taste in self.tastes(members, self.coming, order="F"):
            yield rows, venues, _max_by_target(taste.T, np.arange(len(venue)), venue, len(venues))

    def rate(self, members: Members) -> Scores:
        reach = self.venue_hotels[np.unique(self.coming_venue)].tocoo()
        tables, row = [np.zeros((1, members.hotel_count), np.float32)], np.zeros(len(members), np.int64)
        for rows, _, taste in self.venue_tastes(members):
            row[rows] = row.max() + 1 + np.arange(len(rows))
            tables.append(
                _max_by_target(taste, reach.row.astype(np.int64), reach.col.astype(np.int64), members.hotel_count).T
            )
        table = np.empty((row.max(initial=0) + 1, members.hotel_count), np.float32)
        return Scores.of_rows(np.concatenate(tables, out=table), row)


@dataclass(frozen=True)
class MFev(Composite):
    """Lists BPR's best hotel near each of the member's best events, one event per venue, and then BPR's others."""

    name = "mfev"
    parts = (EventTastes, BPR)

    events: EventTastes
    hotels: BPR
    event_count: int

    @classmethod
    def of_parts(cls, fitted: list[Any], settings: Settings) -> Self:
        tastes, hotels = fitted
        return cls(tastes, hotels, settings.events.package_count)

    def rate(self, members: Members) -> Scores:
        scores = self.hotels.score(members)
        reach = self.events.venue_hotels
        for rows, venues, taste in self.events.venue_tastes(members):
            _lift(rows, venues, taste.T.copy(), reach.indptr, reach.indices, self.event_count, scores)
        return Scores.of_rows(scores)


def _features(events: Events, venue_weight: float) -> csr_matrix:
    """Events × (venues, then performers).

    For events with performers, the product of two rows is the thesis's equation 5.2, with a similarity of 1 for the
    same venue and 0 for another.
    """
    count, cast = len(events.day), np.diff(events.performers.indptr)
    venue = np.sqrt(np.where(cast > 0, venue_weight, 1))
    venues = csr_matrix((venue, events.venue, np.arange(count + 1)), shape=(count, events.venue_hotels.shape[0]))
    performers = diags(np.sqrt((1 - venue_weight) / np.maximum(cast, 1))) @ events.performers
    return hstack([venues, performers], format="csr", dtype=np.float32)


def _links(members: Members, event_count: int, least: int) -> csr_matrix:
    """Members × events: 1 for a linked event. The row is empty if there are fewer than ``least``."""
    is_linked = members.event != UNKNOWN
    entries = (members.owner[is_linked], members.event[is_linked])
    links = csr_matrix((np.ones(len(entries[0]), np.float32), entries), shape=(len(members), event_count))
    counts = np.diff(links.indptr)
    links.data[:] = np.repeat(counts >= least, counts)
    links.eliminate_zeros()
    return links


@njit(cache=True, nogil=True)
def _max_by_target(taste: Floats, source: Ints, target: Ints, target_count: int) -> Floats:
    """Returns targets × members: for each target, the maximum of the rows of ``taste`` that are paired with it.

    ``taste`` is sources × members, and ``source`` and ``target`` list the pairs. The inner loop runs over members so
    that it compiles to vector instructions.
    """
    best = np.zeros((target_count, taste.shape[1]), np.float32)
    for pair in range(len(source)):
        given, kept = taste[source[pair]], best[target[pair]]
        for member in range(len(kept)):
            kept[member] = given[member] if given[member] > kept[member] else kept[member]
    return best


@njit(cache=True, nogil=True)
def _lift(rows: Ints, venues: Ints, taste: Floats, starts: Ints, hotels: Ints, count: int, scores: Floats) -> None:
    """Raises the best hotel of each of a member's ``count`` best venues above all others, in the venues' order.

    ``taste`` is ``rows`` × ``venues``, and is overwritten. ``scores`` is members × hotels. Venue ``v`` reaches
    ``hotels[starts[v]:starts[v + 1]]``.
    """
    for member, row in enumerate(rows):
        top = scores[row].max()
        for place in range(count):
            column = taste[member].argmax()
            if taste[member, column] <= 0:
                break
            taste[member, column] = 0
            best = -1
            for hotel in hotels[starts[venues[column]] : starts[venues[column] + 1]]:
                if scores[row, hotel] <= top and (best < 0 or scores[row, hotel] > scores[row, best]):
                    best = hotel
            if best >= 0:
                scores[row, best] = top + count - place
