"""Models that follow links from a member's recent hotels: to where guests went next, and to similar hotels."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_matrix, diags
from scipy.spatial import KDTree

from nextstay.geo import EARTH_RADIUS_KM, unit_vectors
from nextstay.imports import IMPORT_LOCK
from nextstay.methods.models.base import Model
from nextstay.methods.models.data import Floats, Members
from nextstay.methods.models.histories import later_stays, recency_weights
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.scores import Scores
from nextstay.settings import Settings

LINKS_PER_HOTEL = 60
RECENT_STAYS = 50


def strongest(links: csr_matrix, count: int) -> csr_matrix:
    """Each row's ``count`` largest entries. Ties go to the lower column."""
    entries, lengths = links.tocoo(), np.diff(links.indptr)
    # Long histories link nearly every pair of hotels, so each row's weak entries are dropped before the sort.
    least = np.full(len(lengths), -np.inf)
    for row in np.flatnonzero(lengths > 2 * count):
        least[row] = np.partition(links.data[links.indptr[row] : links.indptr[row + 1]], -count)[-count]
    is_strong = entries.data >= least[entries.row]
    rows, columns, values = entries.row[is_strong], entries.col[is_strong], entries.data[is_strong]
    order = np.lexsort((columns, -values, rows))
    kept = order[np.arange(len(order)) - rows.searchsorted(np.arange(len(lengths)))[rows[order]] < count]
    return csr_matrix((values[kept], (rows[kept], columns[kept])), shape=links.shape, dtype=np.float32)


@dataclass(frozen=True)
class _Links(Model):
    links: csr_matrix  # Hotels × hotels.

    def rate(self, members: Members) -> Scores:
        later = later_stays(members)
        is_recent = later < RECENT_STAYS
        weight = recency_weights(later[is_recent])
        positions = (members.owner[is_recent], members.hotel[is_recent])
        return Scores.of_links(csr_matrix((weight, positions), shape=members.matrix.shape), self.links)


@dataclass(frozen=True)
class Transitions(_Links):
    """Where a hotel's guests booked within their next few stays, the very next one counting most."""

    name: ClassVar = "transitions"
    STAYS_AHEAD: ClassVar = 5
    HALF_LIFE_DAYS: ClassVar = 365
    PRIOR_STAYS: ClassVar = 5  # Shrinks the links of a hotel with few guests.

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        shape = (members.hotel_count, members.hotel_count)
        links, later = csr_matrix(shape), later_stays(members)
        for gap in range(1, cls.STAYS_AHEAD + 1):
            origin = np.flatnonzero(later >= gap)
            weight = 0.5 ** ((context.day - members.booked_day[origin + gap]) / cls.HALF_LIFE_DAYS) / gap
            links += csr_matrix((weight, (members.hotel[origin], members.hotel[origin + gap])), shape=shape)
        shares = csr_matrix(links.multiply(1 / (np.asarray(links.sum(axis=1)) + cls.PRIOR_STAYS)))
        return cls(strongest(shares, LINKS_PER_HOTEL))


@dataclass(frozen=True)
class Nearby(_Links):
    """The hotels closest to a member's past ones, weighted by how often they are booked."""

    name: ClassVar = "nearby"
    HALF_WEIGHT_KM: ClassVar = 25

    @classmethod
    def missing_input(cls, context: ModelContext) -> str | None:
        return None if np.isfinite(context.hotels.latitude).any() else "hotel coordinates"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        points = unit_vectors(context.hotels.latitude, context.hotels.longitude)
        placed = np.flatnonzero(np.isfinite(points).all(axis=1))
        ranks = np.arange(1, min(LINKS_PER_HOTEL, len(placed)) + 1)
        shape = (members.hotel_count, members.hotel_count)
        if not len(placed):
            return cls(csr_matrix(shape, dtype=np.float32))
        chord, neighbour = KDTree(points[placed]).query(points[placed], ranks)
        guests = np.bincount(members.matrix.indices, minlength=members.hotel_count)
        weight = np.sqrt(1 + guests[placed[neighbour]]) / (1 + chord * EARTH_RADIUS_KM / cls.HALF_WEIGHT_KM)
        weight /= weight.sum(axis=1, keepdims=True)
        positions = (np.repeat(placed, len(ranks)), placed[neighbour].ravel())
        return cls(csr_matrix((weight.ravel(), positions), shape=shape, dtype=np.float32))


@dataclass(frozen=True)
class SharedWords(_Links):
    """The hotels whose reviews use the same telling words as those of a member's past ones.

    A word is telling if it sticks to hotels: two texts about one hotel both use it more often than chance would have
    it. Such words name a beach, a district or a kind of stay, which a few dozen topics are too coarse to hold.
    """

    name: ClassVar = "shared_words"
    learns_from_members: ClassVar = False
    WORDS_PER_HOTEL: ClassVar = 50
    PRIOR_PAIRS: ClassVar = 2  # One pair of texts does not make a rare word telling.

    @classmethod
    def missing_input(cls, context: ModelContext) -> str | None:
        return None if context.reviews and context.reviews.words is not None else "reviews or hotel descriptions"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        with IMPORT_LOCK:  # Slow to import, and scoring does not need it.
            from implicit.nearest_neighbours import all_pairs_knn

        reviews, count = context.reviews, members.hotel_count
        assert reviews and reviews.words is not None
        rows = len(reviews.hotel)
        uses = csr_matrix((np.ones(rows), (reviews.hotel, np.arange(rows))), (count, rows)) @ reviews.words
        texts = np.bincount(reviews.hotel, reviews.topics.sum(axis=1), count).round()
        share = (uses.sum(axis=0).A1 + 1) / max(texts.sum(), 1)
        pairs, by_chance = (uses.power(2) - uses).sum(axis=0).A1, texts @ (texts - 1) * share**2
        telling = np.log(np.maximum((pairs + cls.PRIOR_PAIRS) / (by_chance + cls.PRIOR_PAIRS), 1))
        profiles = strongest(csr_matrix(uses.sqrt() @ diags(telling)), cls.WORDS_PER_HOTEL)
        profiles = _divided(profiles, np.sqrt(profiles.power(2).sum(axis=1).A1))
        if not profiles.nnz:
            return cls(csr_matrix((count, count), dtype=np.float32))
        nearest = min(LINKS_PER_HOTEL + 1, count)  # A hotel is its own nearest.
        cosines = all_pairs_knn(profiles.T.tocsr().astype(float), nearest, num_threads=1, show_progress=False).tocsr()
        cosines -= diags(cosines.diagonal())
        return cls(_divided(cosines, cosines.sum(axis=1).A1))


def _divided(rows: csr_matrix, divisors: Floats) -> csr_matrix:
    divided = csr_matrix(diags(1 / np.maximum(divisors, 1e-12)) @ rows, dtype=np.float32)
    divided.eliminate_zeros()
    return divided
