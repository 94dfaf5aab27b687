"""Learning the hybrid's weights: which hotel was booked, given the searches strictly before."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from nextstay.methods.models.data import Floats, Ints, Members, starts_of
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.search.hybrid import STARTING_WEIGHTS, Hybrid, describe_choice
from nextstay.methods.search.models import SearchModels
from nextstay.methods.search.visit import Visit
from nextstay.settings import Settings

PENALTY = 3.0  # On the squared distance from the starting weights.
FOLDS = 4


@dataclass(frozen=True)
class Bookings:
    """One row per booking to learn from or to test on."""

    members: Members  # Who booked, perhaps with what they did later too.
    hotel: Ints
    second: Ints

    def visit(self, row: int) -> Visit:
        """Returns the member as they were known one second before this booking."""
        return Visit.at(self.members.take(np.array([row])), int(self.second[row]) - 1)


def learn_hybrid(members: Members, bookings: Bookings, context: ModelContext, settings: Settings) -> tuple[Hybrid, int]:
    """Returns the hybrid, and how many bookings it learnt from. Bookers are matched to ``members`` by ``key``."""
    # A booking's terms must come from models that were not trained on it, or the label would leak. So the bookers are
    # left out in folds, with as many folds as it takes to train on three quarters of the members each time.
    keys = bookings.members.key
    turns = max(1, int(np.ceil(FOLDS * np.isin(members.key, keys).mean()))) if len(members) else 1
    examples: list[list[tuple[Floats, int]]] = [[], []]
    for turn in np.unique(keys % turns):
        rows = np.flatnonzero(keys % turns == turn)
        models = SearchModels.fit(members.take(np.flatnonzero(~np.isin(members.key, keys[rows]))), context, settings)
        for row in rows.tolist():
            choice = describe_choice(models, bookings.visit(row))
            examples[choice.is_searching] += [
                (choice.terms, booked) for booked in np.flatnonzero(choice.hotels == bookings.hotel[row]).tolist()
            ]
    weights = np.array([fit_weights(side) for side in examples])
    return Hybrid(SearchModels.fit(members, context, settings), weights), sum(map(len, examples))


def fit_weights(examples: Sequence[tuple[Floats, int]]) -> Floats:
    """A conditional logit. Each example has its candidates' terms, and the position of the one that was booked."""
    start = np.array(list(STARTING_WEIGHTS.values()))
    if not examples:
        return start
    terms = np.concatenate([candidates for candidates, _ in examples], dtype=np.float64)
    sizes = np.array([len(candidates) for candidates, _ in examples])
    firsts = starts_of(sizes)[:-1]
    booked = terms[firsts + np.array([position for _, position in examples], int)].sum(axis=0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        utility = terms @ weights
        highest = np.maximum.reduceat(utility, firsts)
        odds = np.exp(utility - highest.repeat(sizes))
        totals, moved = np.add.reduceat(odds, firsts), weights - start
        value = (np.log(totals) + highest).sum() - booked @ weights + PENALTY / 2 * moved @ moved
        return value, (odds / totals.repeat(sizes)) @ terms - booked + PENALTY * moved

    return minimize(loss, start, jac=True, method="BFGS", options={"gtol": 1e-4 * len(examples)}).x
