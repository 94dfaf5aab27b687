"""Models that follow links from a member's recent hotels: to where guests went next, and to what lies nearby."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree

from nextstay.geo import EARTH_RADIUS_KM, unit_vectors
from nextstay.methods.models.base import Model
from nextstay.methods.models.data import Members
from nextstay.methods.models.histories import later_stays, recency_weights
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.scores import Scores
from nextstay.settings import Settings

LINKS_PER_HOTEL = 60
RECENT_STAYS = 50


def strongest(links: csr_matrix, count: int) -> csr_matrix:
    """Each row's ``count`` largest entries. Ties go to the lower column."""
    entries = links.tocoo()
    order = np.lexsort((entries.col, -entries.data, entries.row))
    kept = order[np.arange(len(order)) - links.indptr[entries.row[order]] < count]
    return csr_matrix((entries.data[kept], (entries.row[kept], entries.col[kept])), shape=links.shape, dtype=np.float32)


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
