"""Correcting the chance that a member books at all, since the coming horizon is seldom as busy as the last."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from nextstay.methods.models.data import Members
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.ranking.examples import cut
from nextstay.methods.ranking.features import describe_members
from nextstay.methods.ranking.learning import learn_activity
from nextstay.methods.ranking.ranker import Ranker
from nextstay.settings import Settings

YEAR_DAYS = 364  # Whole weeks.
PRIOR_BOOKERS = 50  # Shrinks an error that was measured on few members.
LARGEST_SHIFT = np.log(2)


def with_expected_drift(ranker: Ranker, members: Members, context: ModelContext, settings: Settings) -> Ranker:
    """Shift it by the error that the same method made a year ago, which holds both the season and the trend.

    With a shorter history, half of the latest error is used: a trend goes on, but a season turns.
    """
    year_ago = YEAR_DAYS * -(-context.horizon_days // YEAR_DAYS)
    for days_back, share in ((year_ago, 1.0), (context.horizon_days, 0.5)):
        if (error := _error(members, context, context.day - days_back, settings)) is not None:
            shift = np.clip(share * error, -LARGEST_SHIFT, LARGEST_SHIFT)
            return replace(ranker, activity=replace(ranker.activity, intercepts=ranker.activity.intercepts + shift))
    return ranker


def _error(members: Members, context: ModelContext, day: int, settings: Settings) -> float | None:
    """The logarithm of how many booked in the horizon from ``day``, over how many the horizon before predicted."""
    taught, tested = cut(members, context, day - context.horizon_days), cut(members, context, day)
    if (taught.known.counts[taught.bookers] > 0).sum() < PRIOR_BOOKERS:
        return None
    features = describe_members(taught.known, taught.context.day)
    activity = learn_activity(features, taught.later.counts > 0, taught.known.key, settings)
    predicted = expit(activity.predict(describe_members(tested.known, day))).sum()
    return float(np.log((len(tested.bookers) + PRIOR_BOOKERS) / (predicted + PRIOR_BOOKERS)))
