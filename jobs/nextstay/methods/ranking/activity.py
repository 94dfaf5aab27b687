"""Correcting the chance that a member books at all, since the coming horizon is seldom as busy as the last."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from nextstay.methods.models.data import Members
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.ranking.examples import label_window
from nextstay.methods.ranking.features import describe_members
from nextstay.methods.ranking.learning import learn_activity
from nextstay.methods.ranking.ranker import Ranker
from nextstay.settings import Settings

YEAR_DAYS = 364  # Whole weeks.
PRIOR_BOOKERS = 50  # Shrinks an error that was measured on few members.
LARGEST_SHIFT = np.log(2)


def with_corrected_activity(ranker: Ranker, members: Members, context: ModelContext, settings: Settings) -> Ranker:
    """Corrects the ranker's chance that a member books, by the error that the same method made a year ago.

    That error reflects both the season and the trend. With less than a year of history, half of the latest error is
    used, because its trend is likely to continue but its season is not.
    """
    year_ago = YEAR_DAYS * -(-context.horizon_days // YEAR_DAYS)
    for days_back, share in ((year_ago, 1.0), (context.horizon_days, 0.5)):
        if (error := _error(members, context, context.day - days_back, settings)) is not None:
            shift = np.clip(share * error, -LARGEST_SHIFT, LARGEST_SHIFT)
            return replace(ranker, activity=replace(ranker.activity, intercepts=ranker.activity.intercepts + shift))
    return ranker


def _error(members: Members, context: ModelContext, day: int, settings: Settings) -> float | None:
    """Returns ln(actual / predicted bookers) in the horizon from ``day``, for a model of the horizon before it.

    Returns None if that earlier horizon has too few bookers to learn from.
    """
    train, test = label_window(members, context, day - context.horizon_days), label_window(members, context, day)
    if (train.known.counts[train.bookers] > 0).sum() < PRIOR_BOOKERS:
        return None
    features = describe_members(train.known, train.context.day)
    activity = learn_activity(features, train.later.counts > 0, settings)
    predicted = expit(activity.predict(describe_members(test.known, day))).sum()
    return float(np.log((len(test.bookers) + PRIOR_BOOKERS) / (predicted + PRIOR_BOOKERS)))
