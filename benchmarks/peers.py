"""The open recommenders that nextstay is measured against, each with the settings that it may choose from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy.linalg import lapack
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

from nextstay.methods.models.data import Floats, Ints, Members

HALF_LIVES = [7, 14, 30, 60, 180, 365, np.inf]


@dataclass(frozen=True, eq=False)
class Task:
    """A peer trains on ``members``, as they were known on ``day``, and scores those in ``rows``."""

    members: Members
    day: int
    rows: Ints

    def decayed(self, half_life_days: float) -> csr_matrix:
        members = self.members
        weights = 0.5 ** ((self.day - members.booked_day) / half_life_days)
        return csr_matrix((weights, (members.owner, members.hotel)), shape=members.matrix.shape)


def _booked_within(task: Task, days: int) -> Floats:
    members = task.members
    recent = np.bincount(members.hotel[members.booked_day >= task.day - days], minlength=members.hotel_count)
    return np.broadcast_to((recent / (recent.max() + 1)).astype(np.float32), (len(task.rows), len(recent)))


def recent_popular(task: Task, half_life_days: float) -> Floats:
    counts = task.decayed(half_life_days).sum(axis=0).A1
    return np.broadcast_to((counts / (counts.max() + 1)).astype(np.float32), (len(task.rows), len(counts)))


def own_history(task: Task, half_life_days: float) -> Floats:
    return task.members.matrix[task.rows].toarray() + recent_popular(task, half_life_days)


def implicit_als(task: Task, factors: int, regularisation: float, alpha: float) -> Floats:
    model = AlternatingLeastSquares(factors, regularisation, alpha, iterations=10, random_state=0)
    model.fit(task.members.matrix, show_progress=False)
    return model.user_factors[task.rows] @ model.item_factors.T


def implicit_bpr(task: Task, factors: int, rate: float, regularisation: float) -> Floats:
    model = BayesianPersonalizedRanking(factors, rate, regularisation, num_threads=1, random_state=0)
    model.fit(task.members.matrix, show_progress=False)
    return model.user_factors[task.rows] @ model.item_factors.T


@lru_cache(maxsize=3)  # The blend asks for these scores again.
def ease(task: Task, regularisation: float) -> Floats:
    """Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", in full: nothing is pruned."""
    booked = task.members.matrix.sign()
    gram = (booked.T @ booked).toarray(order="F")
    gram[np.diag_indices_from(gram)] += regularisation
    upper, _ = lapack.spotri(lapack.spotrf(gram, overwrite_a=True)[0], overwrite_c=True)
    inverse = np.add(upper, np.triu(upper, 1).T, order="C")
    weights = -inverse / np.diag(inverse)
    np.fill_diagonal(weights, 0)
    return booked[task.rows] @ weights


def tifu_knn(task: Task, half_life_days: float, neighbours: int, own_weight: float) -> Floats:
    """After Hu and others, SIGIR 2020: a member's decayed shares of bookings, mixed with their neighbours' mean.

    Popularity orders the hotels that none of them has booked.
    """
    own, of_neighbours = _own_and_neighbours_shares(task, half_life_days, neighbours)
    return own_weight * own + (1 - own_weight) * of_neighbours + 1e-5 * _booked_within(task, 90)


@lru_cache(maxsize=1)
def _own_and_neighbours_shares(task: Task, half_life_days: float, neighbours: int) -> tuple[Floats, Floats]:
    shares = normalize(task.decayed(half_life_days), "l1").astype(np.float32)
    unit = normalize(shares)
    cosines, nearest = (unit[task.rows] @ unit.T).tocsr(), []
    for position, row in enumerate(task.rows):
        others = slice(*cosines.indptr[position : position + 2])
        closest = cosines.indices[others][np.argsort(-cosines.data[others], kind="stable")]
        nearest.append(closest[closest != row][:neighbours])
    starts = np.cumsum([0, *map(len, nearest)])
    chosen = csr_matrix((np.full(starts[-1], 1 / neighbours, "f4"), np.concatenate(nearest), starts), cosines.shape)
    return shares[task.rows].toarray(), (chosen @ shares).toarray()


def blend(task: Task, half_life_days: float, ease_weight: float, popular_weight: float) -> Floats:
    """Decayed own history, EASE and recent popularity, each scaled so that a member's largest score is 1."""
    own, similar, popular = _blended_scores(task, half_life_days)
    return own + ease_weight * similar + popular_weight * popular


@lru_cache(maxsize=1)
def _blended_scores(task: Task, half_life_days: float) -> list[Floats]:
    scores = task.decayed(half_life_days)[task.rows].toarray(), ease(task, 200), _booked_within(task, 90)
    return [(each / np.maximum(each.max(axis=1, keepdims=True), 1e-30)).astype(np.float32) for each in scores]


# Name -> a function that scores a task, and the choices for its other arguments.
PEERS: dict[str, tuple[Callable[..., Floats], list[tuple[Any, ...]]]] = {
    "recent popular": (recent_popular, list(product(HALF_LIVES))),
    "own history, then popular": (own_history, list(product(HALF_LIVES))),
    "implicit ALS": (implicit_als, list(product([16, 64], [1, 100], [1, 10]))),
    "implicit BPR": (implicit_bpr, list(product([16, 64], [0.01, 0.05], [0.001, 0.03]))),
    "EASE": (ease, list(product([20, 200, 2000]))),
    "TIFU-KNN": (tifu_knn, list(product([30, 90, 365], [50, 300], [0.2, 0.5, 0.8, 0.95]))),
    "blend": (blend, list(product([30, 90, 365], [0.1, 0.5, 3], [0.1, 0.5, 1]))),
}
