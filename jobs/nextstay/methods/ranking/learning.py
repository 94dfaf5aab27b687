"""Fits the ranker in stages: the best single source, a linear model that starts from it, and trees on top of that.

How far each stage can move is set by fixed penalties, which count for less as the data grows. A small set of held-out
members would choose them mostly by luck. Those members only decide how the result is averaged with simple forecasts.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import expit, logit

from nextstay.imports import IMPORT_LOCK
from nextstay.methods.models.data import Bools, Floats, Ints, run_positions
from nextstay.methods.models.trend import Trend
from nextstay.methods.ranking.examples import Examples
from nextstay.methods.ranking.features import FALLBACK, MEMBER_FEATURES, NON_NEGATIVE_FEATURES, feature_families
from nextstay.methods.ranking.metrics import accuracy, demand, interval
from nextstay.methods.ranking.ranker import LogOdds, Ranker
from nextstay.methods.ranking.trees import Trees
from nextstay.settings import Settings

PENALTY = 15.0  # On squared weights of standardised features.
# A feature that hardly varied in an early window can vary a lot tonight, so it is not scaled up to earn a large weight.
LEAST_SPREAD = 0.5
ENOUGH_ROWS = 300_000
FEWEST_BOOKINGS = 20  # With fewer booked rows to train or to validate on, the ranker is left untrained.
BOOKINGS_PER_TREE = 200
FOLDS = 4
ENOUGH_HELD_OUT = 500  # Bookings. Further folds are held out in turn until there are this many.
TREES = {
    "objective": "binary",
    "learning_rate": 0.16,
    "num_leaves": 15,
    "min_data_in_leaf": 100,
    "min_sum_hessian_in_leaf": 5.0,
    "lambda_l2": 20.0,
    "feature_fraction": 0.6,
    "extra_trees": True,  # Random thresholds, which make a smoother sum and cannot single out one hotel's luck.
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,  # Its threads wait for each other by spinning, which takes minutes when the cores are busy.
    "verbosity": -1,
}

# An untrained ranker's weights, for new hotels and for past ones.
GUESSES = {
    "trend": (0.5, 0.5),
    "home": (0.5, 0.5),
    "search_viewed_lately": (3, 3),
    "search_place_searched_lately": (1.5, 1.5),
}
GUESSES_WITHOUT_TREND = {
    "hotel_popularity_month": (0.1, 0.01),
    "pair_stays_this_year": (0, 1),
    "home": (0.5, 0.05),
    "search_viewed_lately": (1, 1),
    "search_place_searched_lately": (0.5, 0.5),
}


class _Blend(NamedTuple):
    """A step from the learnt model towards the two simple forecasts: the best source, and "own hotels first"."""

    source_share: float
    repeat_lift: float  # Added to the log-odds of past hotels.


BLENDS = [_Blend(share, lift) for share in (0, 0.5, 1) for lift in (0, 0.5, 1)]
BOOTSTRAP_DRAWS = 200
# A blend counts half at this many bookings. With more, the learnt model is surer than the few members who test it.
BLEND_BOOKINGS = 1000
# The trend's share with no bookings to learn from, which fades likewise. Only the trend is fitted afresh each night.
TREND_SHARE = 0.5


def is_held_out(key: Ints, fold: int = 0) -> Bools:
    return key % FOLDS == fold


@dataclass(frozen=True)
class _Rows:
    features: Floats
    label: Bools
    weight: Floats

    def where(self, is_kept: Bools) -> "_Rows":
        return _Rows(self.features[is_kept], self.label[is_kept], self.weight[is_kept])


def untrained_ranker(sources: Sequence[str]) -> Ranker:
    """The ranker for when there is too little to learn from.

    It follows the trend, or without that source puts past hotels before popular ones. It lifts recent searches, and
    hotels that are popular from the member's home. Its chances are guesses.
    """
    names = list(feature_families(sources))
    guesses, intercepts = (GUESSES, [-5.0, -5.0]) if Trend.name in sources else (GUESSES_WITHOUT_TREND, [-5.0, -2.0])
    if {Trend.name, "home"} <= set(sources):  # Both hold a hotel's popularity, which must not count twice.
        guesses = guesses | {FALLBACK: (-0.4, -0.4)}
    weights = np.array([guesses.get(name, (0, 0)) for name in names], np.float32).T
    activity = LogOdds(np.zeros((2, len(MEMBER_FEATURES)), np.float32), np.full(2, logit(0.2)))
    summary = json.dumps({"stage": "untrained"})
    choice = LogOdds(weights, np.array(intercepts))
    return Ranker(",".join(sources), choice, activity, weights[0], np.zeros(len(names)), summary=summary)


def learn_ranker(examples: Examples, sources: Sequence[str], settings: Settings) -> Ranker:
    held_out = is_held_out(examples.booker_key)[examples.booker]
    if min(examples.is_booked[held_out].sum(), examples.is_booked[~held_out].sum()) < FEWEST_BOOKINGS:
        return untrained_ranker(sources)
    features = examples.features
    # Lists are judged member by member, so someone who books fifty hotels must not drown out fifty others.
    weight = 1 / np.sqrt(examples.hotels_booked)[examples.booker]
    freshness = 0.5 ** examples.horizons_ago[examples.booker]
    freshness /= freshness.mean()
    stands_for = _sampling_weights(examples, settings.seed)
    is_kept = stands_for > 0
    rows = _Rows(features, examples.is_booked, weight * freshness * stands_for).where(is_kept)

    single = {name: ndcg(examples, features[:, position]) for position, name in enumerate(sources)}
    best = int(np.argmax([np.nanmean(values) for values in single.values()]))
    simple = _from_one_feature(rows, best)
    is_non_negative = np.array([name in sources or name in NON_NEGATIVE_FEATURES for name in feature_families(sources)])
    held_out_score = np.full(len(features), np.nan)  # From a model that has not seen the member.
    for fold in range(FOLDS):
        is_out = is_held_out(examples.booker_key, fold)[examples.booker]
        trial = _improve(simple, rows.where(~is_out[is_kept]), is_non_negative, settings)
        held_out_score[is_out] = trial.predict(features[is_out])
        if examples.is_booked[~np.isnan(held_out_score)].sum() >= ENOUGH_HELD_OUT:
            break
    is_tested = examples.booker_key % FOLDS <= fold
    tested, held_out_score = examples.of_bookers(is_tested), held_out_score[is_tested[examples.booker]]
    blend = _choose_blend(tested, held_out_score, simple.predict(tested.features), settings.seed)
    fading = BLEND_BOOKINGS / (BLEND_BOOKINGS + examples.is_booked.sum())
    if blend.source_share > 0.975:
        choice, stage, held_out_score = simple, "best source", simple.predict(tested.features)
    else:
        choice = _improve(simple, rows, is_non_negative, settings).towards(simple, fading * blend.source_share)
        choice = replace(choice, intercepts=choice.intercepts + np.array([0, fading * blend.repeat_lift]))
        stage = "trees" if len(choice.trees.splits) else "linear"
    if Trend.name in sources:
        trend = list(sources).index(Trend.name)
        lead = ndcg(tested, tested.features[:, trend]) - ndcg(tested, held_out_score)
        share = max(TREND_SHARE * fading, sure_part(lead[tested.is_recent]))
        choice = choice.towards(_from_one_feature(rows, trend), share)
    has_whole_window = bool(examples.horizons_ago.max() >= 1)
    is_whole = (examples.horizons_ago[examples.booker] >= 1) | (not has_whole_window)
    choice = _calibrate(choice, replace(rows, weight=(freshness * stands_for)[is_kept]).where(is_whole[is_kept]))

    is_new = features[:, -1] == 0
    pull, typical = _linear_approximation(features[np.flatnonzero(is_new)[:100_000]], choice)
    summary = {
        "stage": stage,
        "has_whole_window": has_whole_window,
        "labelled_members": len(examples.booker_key),
        "best_source": sources[best],
        "source_ndcg": {name: float(single[name][is_tested].mean()) for name in sources},
        "ndcg": float(ndcg(tested, held_out_score).mean()),
    }
    activity = learn_activity(examples.member_features, examples.is_active, settings)
    measured = examples.by_country, _hits_per_demand(examples, choice) if has_whole_window else 0.0
    return Ranker(",".join(sources), choice, activity, pull, typical, "{}", json.dumps(summary), *measured)


def _choose_blend(tested: Examples, learnt: Floats, source: Floats, seed: int) -> _Blend:
    """Averages the blends of two scores, each by the chance that it has the best NDCG.

    The chances come from a Bayesian bootstrap of the members. With plenty of them, one blend takes all the weight.
    """

    def quality(blend: _Blend) -> Floats:
        is_repeat = tested.features[:, -1]
        return ndcg(tested, learnt + blend.source_share * (source - learnt) + blend.repeat_lift * is_repeat)

    draws = np.random.default_rng(seed).exponential(size=(BOOTSTRAP_DRAWS, len(tested.booker_key)))
    winners = (draws @ np.column_stack([quality(blend) for blend in BLENDS])).argmax(axis=1)
    return _Blend(*np.array(BLENDS)[winners].mean(axis=0).tolist())


def sure_part(gains: Floats) -> float:
    """The share of the mean gain that lies beyond its 95% interval: 0 if it may be luck, and near 1 if it is plain."""
    gain, margin = interval(gains)
    return 1 - margin / gain if len(gains) >= FEWEST_BOOKINGS and gain > margin else 0.0


def _hits_per_demand(examples: Examples, choice: LogOdds) -> float:
    """In the whole windows, of which the newer ones count more."""
    booker, rank = _booked_ranks(examples, choice.predict(examples.features))
    weight = np.where(examples.horizons_ago >= 1, 0.25**examples.horizons_ago, 0)
    return float(weight[booker[rank <= 10]].sum() / (weight @ demand(examples.hotels_booked)))


def _sampling_weights(examples: Examples, seed: int) -> Floats:
    """Returns how many rows each row stands for after sampling, or 0 if it is dropped.

    Most rows are new hotels that were not booked, and only those are sampled.
    """
    stride = max(1, len(examples.features) // ENOUGH_ROWS)
    is_common = ~examples.is_booked & (examples.features[:, -1] == 0)
    is_drawn = np.random.default_rng(seed).integers(stride, size=len(is_common)) == 0
    return np.where(is_common, stride * is_drawn, 1.0)


def ndcg(examples: Examples, score: Floats) -> Floats:
    """NDCG@10 per member who booked, with their candidates in this order."""
    return accuracy(*_booked_ranks(examples, score), examples.hotels_booked, 10)["ndcg"]


def _booked_ranks(examples: Examples, score: Floats) -> tuple[Ints, Ints]:
    """For each booked candidate: its member, and its rank among that member's candidates."""
    hit = np.flatnonzero(examples.is_booked)
    booker = examples.booker[hit]
    # Only the booked rows' ranks count, so each is compared with its member's other rows, and nothing is sorted.
    first, end = examples.booker.searchsorted(booker), examples.booker.searchsorted(booker, side="right")
    rival, own = run_positions(first, end - first), np.repeat(np.arange(len(hit)), end - first)
    is_ahead = (score[rival] > score[hit][own]) | ((score[rival] == score[hit][own]) & (rival < hit[own]))
    return booker, 1 + np.bincount(own[is_ahead], minlength=len(hit))


def learn_activity(member_features: Floats, is_active: Bools, settings: Settings) -> LogOdds:
    rows = _Rows(member_features, is_active, np.ones(len(is_active)))
    rate = (rows.label.sum() + 1) / (len(rows.label) + 2)
    usual = LogOdds(np.zeros((2, len(MEMBER_FEATURES)), np.float32), np.full(2, logit(rate)))
    return _improve(usual, rows, np.zeros(len(MEMBER_FEATURES), bool), settings)


def _improve(start: LogOdds, rows: _Rows, is_non_negative: Bools, settings: Settings) -> LogOdds:
    """Adds the linear stage and then the trees."""
    linear = _add_linear(start, rows, is_non_negative)
    count = min(settings.ranker.max_trees, int(rows.label.sum()) // BOOKINGS_PER_TREE)
    return replace(linear, trees=_grow_trees(linear, rows, count, settings.seed)) if count else linear


def _logistic(
    features: Floats, offset: Floats, rows: _Rows, penalty: float, least: Floats | float = -np.inf
) -> tuple[Floats, float]:
    """Fits a penalised logistic regression by Newton's method, and returns its slopes and intercept.

    scikit-learn's takes neither an offset nor lower bounds on the slopes (``least``).
    """
    mean = features.mean(axis=0, dtype=np.float64)
    spread = np.maximum(features.std(axis=0, dtype=np.float64), LEAST_SPREAD)
    design = np.ones((len(features), features.shape[1] + 1), np.float32)
    design[:, :-1] = (features - mean.astype(np.float32)) / spread.astype(np.float32)
    penalties, bounds = np.append(np.full(len(mean), penalty), 1e-2), np.append(least * spread, -np.inf)
    weights = np.zeros(design.shape[1])
    for _ in range(40):
        chance = expit(offset + design @ weights.astype(np.float32))
        slope = design.T @ (rows.weight * (chance - rows.label)).astype(np.float32) + penalties * weights
        scaled = design * np.sqrt(rows.weight * chance * (1 - chance)).astype(np.float32)[:, None]
        root = np.linalg.cholesky(scaled.T @ scaled + np.diag(penalties))
        step = lsq_linear(root.T, -np.linalg.solve(root, slope), (bounds - weights, np.inf), method="bvls").x
        weights += step / max(1.0, np.abs(step).max())  # Far from the optimum a full step overshoots.
        if np.abs(step).max() < 1e-2:
            break
    return weights[:-1] / spread, float(weights[-1] - (weights[:-1] / spread) @ mean)


def _from_one_feature(rows: _Rows, position: int) -> LogOdds:
    rate = logit((rows.label.sum() + 1) / (len(rows.label) + 2))
    slope, intercept = _logistic(rows.features[:, [position]], np.full(len(rows.label), rate), rows, 1.0)
    weights = np.zeros((2, rows.features.shape[1]), np.float32)
    weights[:, position] = max(slope[0], 1e-3)
    return LogOdds(weights, np.full(2, rate + intercept))


def _add_linear(start: LogOdds, rows: _Rows, is_non_negative: Bools) -> LogOdds:
    weights, intercepts = start.weights.copy(), start.intercepts.copy()
    for flag in (0, 1):
        side = rows.where((rows.features[:, -1] > 0) == flag)
        if 0 < side.label.sum() < len(side.label):
            least = np.where(is_non_negative, -weights[flag], -np.inf)
            slopes, intercept = _logistic(side.features, start.predict(side.features), side, PENALTY, least)
            weights[flag] += slopes
            intercepts[flag] += intercept
    return LogOdds(weights, intercepts)


def _grow_trees(start: LogOdds, rows: _Rows, count: int, seed: int) -> Trees:
    with IMPORT_LOCK:
        import lightgbm

    data = lightgbm.Dataset(rows.features, rows.label, weight=rows.weight, init_score=start.predict(rows.features))
    booster = lightgbm.train(TREES | {"seed": seed}, data, count)
    return Trees.of(booster.dump_model()["tree_info"])


def _calibrate(choice: LogOdds, rows: _Rows) -> LogOdds:
    """Removes the bias in the chances that comes from weighting members in training.

    It uses only features of the member, so no member's order of hotels changes.
    """
    of_member = slice(-1 - len(MEMBER_FEATURES), -1)
    slopes, intercept = _logistic(rows.features[:, of_member], choice.predict(rows.features), rows, 10.0)
    weights = choice.weights.copy()
    weights[:, of_member] += slopes
    return replace(choice, weights=weights, intercepts=choice.intercepts + intercept)


def _linear_approximation(features: Floats, choice: LogOdds) -> tuple[Floats, Floats]:
    """Returns the slopes of a ridge regression of the log-odds on the features, and the features' means."""
    if not len(features):
        return choice.weights[0], np.zeros(features.shape[1])
    typical = features.mean(axis=0, dtype=np.float64)
    centred = features - typical
    ridge = 1e-3 * len(features) * np.eye(features.shape[1])
    return np.linalg.solve(centred.T @ centred + ridge, centred.T @ choice.predict(features)), typical
