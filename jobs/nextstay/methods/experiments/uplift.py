"""Whom an email moves: a model of the rise in the chance of booking, and evidence on whether to use it."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
from scipy.special import expit

from nextstay.imports import IMPORT_LOCK
from nextstay.methods.experiments.estimators import CONFIDENCE
from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Bools, Floats, Ints

FOLDS = 5
# The prior's standard deviation, in log-odds per standard deviation of a feature, for how the feature changes the
# email's effect. Its own effect has 1. So a small holdout gives nearly the same effect for all, and not noise.
EFFECT_PRIOR = 0.25
# With fewer members who booked, and who did not, in either arm, there is nothing to learn.
MIN_MEMBERS_PER_OUTCOME = 50


@dataclass(frozen=True)
class Trial:
    """One row per member and send."""

    member: Ints  # Counted from 0.
    features: Floats  # Rows × features, all from before the member could have been mailed.
    is_treated: Bools
    treated_share: Floats  # The chance that the row had of being treated.
    has_booked: Bools

    @property
    def is_large_enough(self) -> bool:
        kind = 2 * self.is_treated + self.has_booked
        return min(len(np.unique(self.member[kind == each])) for each in range(4)) >= MIN_MEMBERS_PER_OUTCOME


@dataclass(frozen=True)
class UpliftModel(Stored):
    """A logistic regression in which the email interacts with every feature (Lo, 2002)."""

    weights: Floats  # 2 × features: without the email, and with it.
    intercepts: Floats

    @classmethod
    def fit(cls, features: Floats, is_treated: Bools, has_booked: Bools) -> Self:
        with IMPORT_LOCK:
            from sklearn.linear_model import LogisticRegression

        mean, spread = features.mean(axis=0), features.std(axis=0)
        spread[spread < 1e-9] = np.inf  # A constant feature gets no weight.
        standard, treated = (features - mean) / spread, is_treated[:, None]
        design = np.hstack([standard, EFFECT_PRIOR * standard * treated, treated])
        fitted = LogisticRegression(solver="newton-cholesky").fit(design, has_booked)
        own, interaction = np.split(fitted.coef_[0, :-1], 2)
        weights = np.array([own, own + EFFECT_PRIOR * interaction]) / spread
        return cls(weights, fitted.intercept_ + np.array([0, fitted.coef_[0, -1]]) - weights @ mean)

    def chances(self, features: Floats) -> Floats:
        """2 × rows: the chance of booking without the email, and with it."""
        return expit(np.einsum("ij,kj->ki", features, self.weights) + self.intercepts[:, None])

    def uplift(self, features: Floats) -> Floats:
        without, with_email = self.chances(features)
        return with_email - without


@dataclass(frozen=True)
class Evidence:
    """The email's lift among the best ``audience_share`` by each ranking, and the interval of their difference."""

    audience_share: float
    lift_by_uplift: float
    lift_by_bookings: float
    gain_low: float
    gain_high: float


def held_out_chances(trial: Trial, seed: int) -> Floats:
    """2 × rows, each from a model that saw none of that member's rows."""
    fold = (np.random.default_rng(seed).permutation(trial.member.max() + 1) % FOLDS)[trial.member]
    chances = np.empty((2, len(fold)))
    for number in range(FOLDS):
        seen = fold != number
        model = UpliftModel.fit(trial.features[seen], trial.is_treated[seen], trial.has_booked[seen])
        chances[:, ~seen] = model.chances(trial.features[~seen])
    return chances


def best_share(scores: Floats, share: float) -> Bools:
    """Ties go to the earlier row."""
    is_best = np.zeros(len(scores), bool)
    is_best[np.argsort(-scores, kind="stable")[: round(share * len(scores))]] = True
    return is_best


def weigh_evidence(trial: Trial, chances: Floats, shares: list[float]) -> list[Evidence]:
    """Compares choosing by uplift with choosing the likeliest to book, from ``held_out_chances``."""
    without, with_email = chances
    share = trial.treated_share
    # Each row's own unbiased estimate of the lift. Any prediction can be subtracted, and this one leaves least noise.
    surprise = trial.has_booked - (share * without + (1 - share) * with_email)
    lift = surprise * (trial.is_treated - share) / (share * (1 - share))
    found = []
    for size in shares:
        moved, likeliest = best_share(with_email - without, size), best_share(without, size)
        gain = lift * (moved.astype(float) - likeliest) / moved.sum()
        error = np.linalg.norm(np.bincount(trial.member, gain - gain.mean()))
        margin = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * error
        figures = lift[moved].mean(), lift[likeliest].mean(), gain.sum() - margin, gain.sum() + margin
        found.append(Evidence(size, *map(float, figures)))
    return found
