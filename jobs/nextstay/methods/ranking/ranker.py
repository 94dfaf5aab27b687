"""A trained ranker. The chance of a booking is the chance that the member books at all, times that of this hotel."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Floats
from nextstay.methods.ranking.trees import NO_TREES, Trees


@dataclass(frozen=True)
class Odds(Stored):
    """Log-odds as a linear model plus boosted trees that correct it."""

    # Two rows, chosen by the last feature, which is a flag: what draws a guest back differs from what draws a new one.
    weights: Floats
    intercepts: Floats
    trees: Trees = NO_TREES

    def predict(self, features: Floats) -> Floats:
        both = np.einsum("ij,kj->ki", features, self.weights) + self.intercepts[:, None]
        return np.where(features[:, -1] > 0, both[1], both[0]) + self.trees.predict(features)


@dataclass(frozen=True)
class Ranker(Stored):
    source_names: str  # Comma-separated, in the order of their features.
    choice: Odds  # That a member who books chooses this hotel.
    activity: Odds  # That a member books within the horizon.
    pull: Floats  # Per feature: the slope of a straight-line fit of ``choice`` over new hotels. Reasons follow it.
    typical: Floats  # Per feature: its mean over new hotels.
    tuned_models: str = "{}"  # JSON: the model settings that it was trained with, where tuning changed them.
    summary: str = "{}"  # JSON: what it was trained on and how it did in validation.

    @property
    def sources(self) -> list[str]:
        return self.source_names.split(",")

    def chances(self, features: Floats, member_features: Floats, member: np.ndarray) -> Floats:
        return expit(self.choice.predict(features)) * expit(self.activity.predict(member_features))[member]
