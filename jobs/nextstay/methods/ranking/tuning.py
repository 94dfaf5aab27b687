"""Choosing model settings and sources on validation windows. Held-out members are saved for the promotion test."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from nextstay.methods.models.data import Floats
from nextstay.methods.models.local import EVERYONE
from nextstay.methods.models.registry import MODELS, SEARCH_SPACE
from nextstay.methods.ranking.examples import TrainedWindow, Window, has_booked, make_examples, pool, training_members
from nextstay.methods.ranking.features import FALLBACK, LocalModels
from nextstay.methods.ranking.hotel_features import HotelFeatures
from nextstay.methods.ranking.learning import is_held_out, learn_ranker, ndcg
from nextstay.methods.ranking.lists import Recommender, Routing, blocks
from nextstay.methods.ranking.metrics import accuracy, interval
from nextstay.settings import Settings
from nextstay.settings.models import ModelSettings

# To be kept, a source must add this share of NDCG, multiplied by its share of all sources' running time.
PRICE_OF_TIME = 0.02


def with_changes(settings: Settings, changes: dict[str, dict[str, Any]]) -> Settings:
    models = {name: values | changes.get(name, {}) for name, values in settings.models.model_dump().items()}
    return settings.model_copy(update={"models": ModelSettings(**models)})


def tune_models(window: Window, count: int, sources: Sequence[str], settings: Settings) -> dict[str, dict[str, Any]]:
    """Tries one setting at a time, and keeps a value whose gain exceeds its 95% interval.

    A setting that the user has changed is left alone.
    """
    rows = window.bookers[:count]
    rows = rows[~is_held_out(window.known.key[rows])]
    members, bookers, later = training_members(window.known, EVERYONE), window.known.take(rows), window.later.take(rows)
    hotel_features, fallback = (
        HotelFeatures.fit(members, window.context),
        MODELS[FALLBACK].fit(members, window.context, settings),
    )

    def quality(name: str, values: dict[str, Any]) -> Floats:
        model = MODELS[name].fit(members, window.context, with_changes(settings, {name: values}))
        local = LocalModels({FALLBACK: fallback, name: model}, hotel_features, hotel_features)
        recommender = Recommender(window.context, Routing.of_one(name), lambda _: local, 0)
        lists = recommender.lists(bookers, window.context.hotels.is_open(window.context.day), 10)
        is_hit = has_booked(later, lists.member, lists.hotel)
        return accuracy(lists.member[is_hit], lists.rank[is_hit], np.diff(later.matrix.indptr), 10)["ndcg"]

    changes: dict[str, dict[str, Any]] = {}
    for name in (name for name in sources if name in SEARCH_SPACE):
        given, default = getattr(settings.models, name), getattr(ModelSettings(), name)
        best = quality(name, {})
        for setting, values in SEARCH_SPACE[name].items():
            if getattr(given, setting) != getattr(default, setting):
                continue
            for value in (value for value in values if value != getattr(default, setting)):
                tried = changes.get(name, {}) | {setting: value}
                result = quality(name, tried)
                gain, margin = interval(result - best)
                if gain > margin:
                    changes[name], best = tried, result
    return changes


def source_seconds(windows: Sequence[TrainedWindow], sources: Sequence[str]) -> dict[str, float]:
    """What each source costs on the newest window: its training, and scoring as many members as it trained on."""
    trained = windows[0]
    members, seconds = trained.window.known.take(trained.rows), dict(trained.training_seconds)
    for rows in blocks(members, np.zeros(len(members), np.int64)):
        block = members.take(rows)
        for name in sources:
            started = time.thread_time()
            trained.local[int(block.cluster[0])].models[name].score(block)
            seconds[name] += (time.thread_time() - started) * len(trained.window.known) / len(members)
    return seconds


def select_sources(windows: Sequence[TrainedWindow], seconds: dict[str, float], settings: Settings) -> list[str]:
    """Returns the sources that are worth their running time.

    Starting with the slowest, a source is dropped if a linear ranker without it loses less NDCG than PRICE_OF_TIME
    asks.
    """
    quick = settings.model_copy(update={"ranker": settings.ranker.model_copy(update={"max_trees": 0})})

    def quality(sources: list[str]) -> float:
        examples = pool([make_examples(trained, sources, settings) for trained in windows])
        score = learn_ranker(examples, sources, quick).choice.predict(examples.features)
        return float(np.nanmean(ndcg(examples, score)[~is_held_out(examples.booker_key)]))

    kept = list(seconds)
    best = quality(kept)
    for name in sorted(set(kept) - {FALLBACK}, key=lambda name: -seconds[name]):
        fewer = [source for source in kept if source != name]
        without = quality(fewer)
        if best - without < best * PRICE_OF_TIME * seconds[name] / sum(seconds.values()):
            kept, best = fewer, without
    return kept
