"""Models in which each past hotel votes for a few others: item neighbours (Knni) and EASE."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import coo_matrix, csr_matrix, diags

from nextstay.errors import NextstayError
from nextstay.imports import IMPORT_LOCK
from nextstay.methods.models.base import Model
from nextstay.methods.models.data import Floats, Ints, Members
from nextstay.methods.models.histories import damped_stays, training_set
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.scores import Scores
from nextstay.settings import Settings


@dataclass(frozen=True)
class ItemWeights(Model):
    weights: csr_matrix  # Past hotel × hotel, with a bounded number in each row.

    def rate(self, members: Members) -> Scores:
        return Scores.of_links(damped_stays(members), self.weights)

    @classmethod
    def _among(cls, hotels: Ints, weights: coo_matrix, hotel_count: int) -> Self:
        """Builds the model from weights whose rows and columns are positions in ``hotels``."""
        entries = (weights.data, (hotels[weights.row], hotels[weights.col]))
        spread = csr_matrix(entries, shape=(hotel_count, hotel_count), dtype=np.float32)
        spread.eliminate_zeros()
        return cls(spread)


@dataclass(frozen=True)
class KnnItems(ItemWeights):
    """The cosine of two hotels' stays. A hotel is its own nearest neighbour, which is how returns are predicted."""

    name = "knn_items"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        with IMPORT_LOCK:  # Slow to import, and scoring does not need it.
            from implicit.nearest_neighbours import all_pairs_knn

        config = settings.models.knn_items
        hotels, booked = training_set(members)
        if not len(hotels):
            return cls._among(hotels, coo_matrix((0, 0)), members.hotel_count)
        stays = damped_stays(booked)
        scaled = csr_matrix(stays @ diags((stays.power(2).sum(axis=0).A1 + config.shrinkage) ** -0.5))
        similar = all_pairs_knn(scaled, min(config.neighbours, len(hotels)), num_threads=1, show_progress=False)
        return cls._among(hotels, similar, members.hotel_count)


@dataclass(frozen=True)
class Ease(ItemWeights):
    """A ridge regression of each hotel on all the others (Steck, "Embarrassingly Shallow Autoencoders")."""

    name = "ease"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.models.ease
        hotels, booked = training_set(members)
        if not len(hotels):
            return cls._among(hotels, coo_matrix((0, 0)), members.hotel_count)
        stays = damped_stays(booked)
        kept = np.argsort(-stays.getnnz(axis=0), kind="stable")[: config.max_hotels]
        weights = _ease_weights(stays[:, kept], config.regularisation)
        return cls._among(hotels[kept], _largest_in_rows(weights, config.neighbours), members.hotel_count)


def _ease_weights(stays: csr_matrix, regularisation: float) -> Floats:
    gram = (stays.T @ stays).toarray(order="F")
    gram[np.diag_indices_from(gram)] += regularisation
    factor, failed = lapack.spotrf(gram, overwrite_a=True)
    if failed:
        raise NextstayError("EASE has no stable solution on these bookings. Raise models.ease.regularisation.")
    upper, _ = lapack.spotri(factor, overwrite_c=True)
    weights = np.add(upper, upper.T, order="C")
    weights /= -upper.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def _largest_in_rows(weights: Floats, count: int) -> coo_matrix:
    """Keeps the ``count`` weights of each row that are furthest from 0."""
    count = min(count, len(weights))
    columns = np.argpartition(-np.abs(weights), count - 1, axis=1)[:, :count].ravel()
    rows = np.repeat(np.arange(len(weights)), count)
    return coo_matrix((weights[rows, columns], (rows, columns)), shape=weights.shape)
