"""Hotels that are like the member's past ones, going by who stays there and by what reviews say."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, diags

from nextstay.imports import IMPORT_LOCK
from nextstay.methods.models.data import Floats, Members, unit_rows
from nextstay.methods.models.factors import FactorModel
from nextstay.methods.models.histories import hotel_sets, later_stays, latest_stays, recency_weights
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.popular import booking_shares
from nextstay.settings import Settings

PRIOR_GUESTS = 3  # Keeps a few hotels that share one guest from taking a whole direction for themselves.


@dataclass(frozen=True)
class Likeness(FactorModel):
    """The mean cosine of a hotel and the member's past ones, by guests plus by topics, and a term for popularity.

    Every vector has length 1, so a hotel with a handful of guests or reviews is placed as firmly as a famous one. That
    is where the models that count shared guests have nothing to go on. The last factor is the popularity term.
    """

    name = "likeness"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config, count = settings.models.likeness, members.hotel_count
        parts = [_guest_directions(members, config.factors, settings.seed)]
        if context.reviews:
            parts.append(context.reviews.emphasis(count, by_polarity=False))
        shares = booking_shares(members, context.day, settings.models.recent_popular.half_life_days)
        vectors = np.column_stack([*map(unit_rows, parts), config.popularity_weight * np.log1p(count * shares)])
        known = np.flatnonzero(vectors.any(axis=1))
        return cls(count, known, vectors[known].astype(np.float32))

    def member_factors(self, members: Members) -> Floats:
        weights = recency_weights(later_stays(members))
        shares = (weights / np.bincount(members.owner, weights)[members.owner]).astype(np.float32)
        factors = csr_matrix((shares, members.hotel, members.starts), members.matrix.shape) @ self.hotel_factors
        factors[:, -1] = members.counts > 0
        return factors


def _guest_directions(members: Members, count: int, seed: int) -> Floats:
    """Hotels × at most ``count``: a spectral embedding of the graph of hotels and the members who link them."""
    with IMPORT_LOCK:  # Slow to import, and scoring does not need it.
        from sklearn.utils.extmath import randomized_svd

    sets = hotel_sets(latest_stays(members))
    sets = sets[sets.getnnz(axis=1) > 1]
    if not sets.nnz:
        return np.zeros((members.hotel_count, 0))
    guests = sets.getnnz(axis=0)
    graph = diags(sets.getnnz(axis=1) ** -0.5) @ sets @ diags((guests + PRIOR_GUESTS) ** -0.5)
    _, strengths, directions = randomized_svd(
        graph.astype(np.float32), min(count, *graph.shape), n_iter=10, random_state=seed
    )
    return directions.T * strengths * (guests > 0)[:, None]
