"""A trained ranker. The chance of a booking is the chance that the member books at all, times that of this hotel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Floats
from nextstay.methods.ranking.scopes import NOT_MEASURED, CountryAccuracy
from nextstay.methods.ranking.trees import NO_TREES, Trees


@dataclass(frozen=True)
class LogOdds(Stored):
    """Log-odds as a linear model plus boosted trees that correct it."""

    # 2 × features. The last feature is a flag that picks the row, so that past and new hotels have separate weights.
    weights: Floats
    intercepts: Floats
    trees: Trees = NO_TREES

    def predict(self, features: Floats) -> Floats:
        both = np.einsum("ij,kj->ki", features, self.weights) + self.intercepts[:, None]
        return np.where(features[:, -1] > 0, both[1], both[0]) + self.trees.predict(features)

    def towards(self, linear: Self, share: float) -> Self:
        """The weighted mean of this model and one without trees, which gets ``share`` of the weight."""
        values = self.trees.values * np.array([1, 1 - share, 1 - share], np.float32)
        return type(self)(
            self.weights + np.float32(share) * (linear.weights - self.weights),
            self.intercepts + share * (linear.intercepts - self.intercepts),
            replace(self.trees, values=values),
        )


@dataclass(frozen=True)
class Ranker(Stored):
    source_names: str  # Comma-separated, in the order of their features.
    choice: LogOdds  # The log-odds that a member who books chooses this hotel.
    activity: LogOdds  # The log-odds that a member books within the horizon.
    # Per feature: its slope in a linear approximation of ``choice`` over new hotels. It is used to choose reasons.
    pull: Floats
    typical: Floats  # Per feature: its mean over new hotels.
    tuned_models: str = "{}"  # JSON: the model settings that it was trained with, where tuning changed them.
    summary: str = "{}"  # JSON: what it was trained on and how it did in validation.
    by_country: CountryAccuracy = NOT_MEASURED
    hits_per_demand: float = 0.0  # Bookings in its lists of ten, over the members' ``demand``, in the label windows.

    @property
    def sources(self) -> list[str]:
        return self.source_names.split(",")

    def chances(self, features: Floats, member_features: Floats, member: np.ndarray) -> Floats:
        return expit(self.choice.predict(features)) * expit(self.activity.predict(member_features))[member]
