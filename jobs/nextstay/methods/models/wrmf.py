"""Weighted matrix factorisation (Hu, Koren and Volinsky), with an optional prior on the hotels' factors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import Floats, Ints, Members
from nextstay.methods.models.factors import FactorModel, with_unbooked
from nextstay.methods.models.histories import damped_stays, latest_stays, training_set
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.sparse import parts
from nextstay.settings import Settings
from nextstay.settings.models import WrmfSettings

# How far a solve shrinks its residual. Training can be rough, since the next round starts from other factors anyway.
TRAINING_TOLERANCE = 0.03
SCORING_TOLERANCE = 1e-4


@dataclass(frozen=True)
class WRMF(FactorModel):
    """Weighted matrix factorisation (thesis, equation 2.29), trained by alternating least squares.

    The stored vectors are whitened, so that folding a member in needs only the vectors of their own hotels.
    """

    name = "wrmf"

    confidence: float

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.models.wrmf
        return cls._fit(members, config, np.zeros((members.hotel_count, config.factors), np.float32), settings.seed)

    @classmethod
    def _fit(cls, members: Members, config: WrmfSettings, prior: Floats, seed: int) -> Self:
        hotels, booked = training_set(members)
        by_member = config.confidence * damped_stays(booked)
        by_hotel = by_member.T.tocsr()
        noise = np.random.default_rng(seed).standard_normal((len(hotels), prior.shape[1]), np.float32)
        vectors = prior[hotels] + 0.1 * noise
        for _ in range(config.iterations):
            member_vectors = _best_vectors(by_member, vectors, config.regularisation)
            vectors = _best_vectors(by_hotel, member_vectors, config.regularisation, prior[hotels])
        whitening = _whitening(vectors, config.regularisation)
        hotels, vectors = with_unbooked(hotels, vectors, prior)
        return cls(members.hotel_count, hotels, vectors @ whitening, config.confidence)

    def member_factors(self, members: Members) -> Floats:
        factors = np.zeros((len(members), self.vectors.shape[1]), np.float32)
        weights = self.confidence * damped_stays(latest_stays(members))
        _solve(*parts(weights), self.hotel_factors, SCORING_TOLERANCE, factors)
        return factors


def _whitening(vectors: Floats, regularisation: float) -> Floats:
    """The change of basis that turns ``vectors.T @ vectors + regularisation * I`` into the identity."""
    values, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    return (axes / np.sqrt(np.maximum(values, 0) + regularisation)).astype(np.float32)


def _best_vectors(weights: csr_matrix, fixed: Floats, regularisation: float, prior: Floats | None = None) -> Floats:
    """Half a round of alternating least squares: a vector for each row, given those of the columns."""
    whitening = _whitening(fixed, regularisation)
    vectors = np.zeros((weights.shape[0], fixed.shape[1]), np.float32)
    if prior is not None:
        vectors += regularisation * prior @ whitening
    _solve(*parts(weights), fixed @ whitening, TRAINING_TOLERANCE, vectors)
    return vectors @ whitening.T


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _solve(starts: Ints, columns: Ints, weights: Floats, fixed: Floats, tolerance: float, vectors: Floats) -> None:
    """Solves each row's least-squares problem of WRMF (thesis, equation 2.29) by conjugate gradients.

    ``starts``, ``columns`` and ``weights`` are a CSR matrix of confidences w, ``fixed`` is columns × factors, with rows
    f, and ``vectors`` is rows × factors. Each row b of ``vectors`` is replaced by the x for which

        (I + Σ w f fᵀ) x = b + Σ (1 + w) f,  summed over the row's entries.

    Conjugate gradients end after about as many steps as the row has entries, and most members have one to three. The
    usual solver multiplies by a factors × factors matrix at every step; whitening has made that the identity.
    """
    width = fixed.shape[1]
    residual = np.zeros(width, np.float32)
    direction = np.zeros(width, np.float32)
    product = np.zeros(width, np.float32)
    for row in range(len(vectors)):
        for k in range(width):
            residual[k] = vectors[row, k]
            vectors[row, k] = 0
        for entry in range(starts[row], starts[row + 1]):
            column, weight = columns[entry], np.float32(1) + weights[entry]
            for k in range(width):
                residual[k] += weight * fixed[column, k]
        size = np.float32(0)
        for k in range(width):
            direction[k] = residual[k]
            size += residual[k] * residual[k]
        small_enough = size * tolerance**2 + 1e-30
        for _ in range(2 * width):
            if size <= small_enough:
                break
            for k in range(width):
                product[k] = direction[k]
            for entry in range(starts[row], starts[row + 1]):
                column, along = columns[entry], np.float32(0)
                for k in range(width):
                    along += fixed[column, k] * direction[k]
                along *= weights[entry]
                for k in range(width):
                    product[k] += along * fixed[column, k]
            curvature = np.float32(0)
            for k in range(width):
                curvature += direction[k] * product[k]
            step, last_size, size = size / curvature, size, np.float32(0)
            for k in range(width):
                vectors[row, k] += step * direction[k]
                residual[k] -= step * product[k]
                size += residual[k] * residual[k]
            for k in range(width):
                direction[k] = residual[k] + size / last_size * direction[k]
