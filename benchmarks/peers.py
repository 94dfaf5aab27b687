"""The open recommenders that nextstay is measured against, each with the settings that it may choose from."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking

from nextstay.methods.models.data import Floats, Ints, Members


def recent_popular(members: Members, day: int, rows: Ints, days: int) -> Floats:
    recent = np.bincount(members.hotel[members.booked_day >= day - days], minlength=members.hotel_count)
    return np.tile(recent / (recent.max() + 1), (len(rows), 1))


def own_history(members: Members, day: int, rows: Ints, days: int) -> Floats:
    return members.matrix[rows].toarray() + recent_popular(members, day, rows, days)


def implicit_als(members: Members, day: int, rows: Ints, factors: int, regularisation: float, alpha: float) -> Floats:
    model = AlternatingLeastSquares(factors, regularisation, alpha, iterations=10, random_state=0)
    model.fit(members.matrix, show_progress=False)
    return model.user_factors[rows] @ model.item_factors.T


def implicit_bpr(members: Members, day: int, rows: Ints, factors: int, rate: float, regularisation: float) -> Floats:
    model = BayesianPersonalizedRanking(factors, rate, regularisation, num_threads=1, random_state=0)
    model.fit(members.matrix, show_progress=False)
    return model.user_factors[rows] @ model.item_factors.T


def ease(members: Members, day: int, rows: Ints, regularisation: float) -> Floats:
    """Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", in full: nothing is pruned."""
    booked = members.matrix.sign()
    inverse = np.linalg.inv((booked.T @ booked).toarray() + regularisation * np.eye(members.hotel_count, dtype="f4"))
    weights = -inverse / np.diag(inverse)
    np.fill_diagonal(weights, 0)
    return booked[rows] @ weights


# Name -> a function that trains on the members and scores some of them, and the choices for its last arguments.
PEERS: dict[str, tuple[Callable[..., Floats], list[tuple[Any, ...]]]] = {
    "recent popular": (recent_popular, list(product([30, 90, 365]))),
    "own history, then popular": (own_history, list(product([30, 90, 365]))),
    "implicit ALS": (implicit_als, list(product([16, 64], [1, 100], [1, 10]))),
    "implicit BPR": (implicit_bpr, list(product([16, 64], [0.01, 0.05], [0.001, 0.03]))),
    "EASE": (ease, list(product([20, 200, 2000]))),
}
