"""Choosing model settings and sources on label windows. No choice sees the members of the promotion test."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nextstay.methods.models.data import Bools, Floats, Ints
from nextstay.methods.models.local import EVERYONE
from nextstay.methods.models.registry import MODELS, SEARCH_SPACE, cost
from nextstay.methods.models.trend import Trend
from nextstay.methods.ranking.examples import TrainedWindow, Window, make_examples, model_ndcg, pool, training_members
from nextstay.methods.ranking.features import FALLBACK
from nextstay.methods.ranking.learning import learn_ranker, ndcg
from nextstay.methods.ranking.metrics import interval
from nextstay.pool import in_threads
from nextstay.settings import Settings
from nextstay.settings.models import ModelSettings

# To be kept, a source must add this share of NDCG, multiplied by its share of all sources' cost.
PRICE_OF_TIME = 0.02


def is_for_choosing(key: Ints) -> Bools:
    """False for the quarter of members that is saved for the promotion test. It cuts across the ranker's own folds."""
    return key // 4 % 4 != 0


def net_of_cost(quality: float, used: Sequence[str], offered: Sequence[str]) -> float:
    """An NDCG, less the price of the sources that it took."""
    return quality * (1 - PRICE_OF_TIME * sum(map(cost, used)) / sum(map(cost, offered)))


def with_changes(settings: Settings, changes: dict[str, dict[str, Any]]) -> Settings:
    models = {name: values | changes.get(name, {}) for name, values in settings.models.model_dump().items()}
    return settings.model_copy(update={"models": ModelSettings(**models)})


def tune_models(window: Window, count: int, sources: Sequence[str], settings: Settings) -> dict[str, dict[str, Any]]:
    """Tries one setting at a time, and keeps a value whose gain exceeds its 95% interval.

    A setting that the user has changed is left alone.
    """
    rows = window.bookers[:count]
    rows, members = rows[is_for_choosing(window.known.key[rows])], training_members(window.known, EVERYONE)
    fallback = MODELS[FALLBACK].fit(members, window.context, settings)

    def quality(name: str, values: dict[str, Any]) -> Floats:
        model = MODELS[name].fit(members, window.context, with_changes(settings, {name: values}))
        return model_ndcg(window, rows, model, fallback)

    def tuned(name: str) -> dict[str, Any]:
        given, default = getattr(settings.models, name), getattr(ModelSettings(), name)
        changes: dict[str, Any] = {}
        best = quality(name, changes)
        for setting, values in SEARCH_SPACE[name].items():
            if getattr(given, setting) != getattr(default, setting):
                continue
            for value in (value for value in values if value != getattr(default, setting)):
                tried = changes | {setting: value}
                result = quality(name, tried)
                gain, margin = interval(result - best)
                if gain > margin:
                    changes, best = tried, result
        return changes

    names = [name for name in sources if name in SEARCH_SPACE]
    return {name: changes for name, changes in zip(names, in_threads(tuned, names), strict=True) if changes}


def select_sources(windows: Sequence[TrainedWindow], settings: Settings) -> list[str]:
    """Returns the sources that are worth their cost.

    Starting with the dearest, a source is dropped if a linear ranker without it loses less NDCG than its price.
    The trend always stays, since its worth shows when the world has changed after the label windows.
    """
    quick = settings.model_copy(update={"ranker": settings.ranker.model_copy(update={"max_trees": 0})})
    offered = windows[0].sources

    def worth(sources: list[str]) -> float:
        examples = pool([make_examples(trained, sources, settings) for trained in windows])
        examples = examples.of_bookers(is_for_choosing(examples.booker_key))
        score = learn_ranker(examples, sources, quick).choice.predict(examples.features)
        return net_of_cost(float(np.nanmean(ndcg(examples, score))), sources, offered)

    kept, best = offered, worth(offered)
    for name in sorted(set(offered) - {FALLBACK, Trend.name}, key=lambda name: (-cost(name), name)):
        fewer = [source for source in kept if source != name]
        if (without := worth(fewer)) > best:
            kept, best = fewer, without
    return kept
