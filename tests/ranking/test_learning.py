import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from nextstay.methods.ranking.examples import Examples, label_window, make_examples, plan_windows, pool, train_window
from nextstay.methods.ranking.features import MEMBER_FEATURES, feature_families
from nextstay.methods.ranking.learning import (
    LEAST_SPREAD,
    _choose_blend,
    _logistic,
    _Rows,
    is_held_out,
    learn_ranker,
    ndcg,
)
from nextstay.methods.ranking.ranker import Ranker
from nextstay.methods.ranking.tuning import select_sources, tune_models
from nextstay.settings import Settings
from nextstay.steps.ranker import is_calibrated, is_trained
from tests.support.arrays import TODAY, make_context, make_members

SOURCES = ["recent_popular", "own_history"]
NAMES = list(feature_families(SOURCES))


def made_up(bookers, log_odds, seed=0):
    """Twenty candidates each, booked by the given log-odds. A fifth of members book at all."""
    random = np.random.default_rng(seed)
    features = np.zeros((bookers * 20, len(NAMES)), np.float32)
    features[:, :6] = random.normal(size=(len(features), 6))
    is_booked = random.random(len(features)) < expit(log_odds(features.T))
    booker = np.repeat(np.arange(bookers), 20)
    return Examples(
        features=features,
        is_booked=is_booked,
        booker=booker,
        booker_key=np.arange(bookers),
        hotels_booked=np.maximum(1, np.bincount(booker, is_booked).astype(int)),
        horizons_ago=np.ones(bookers),
        member_features=np.zeros((bookers * 5, len(MEMBER_FEATURES)), np.float32),
        is_active=np.arange(bookers * 5) < bookers,
    )


def test_logistic_regression_agrees_with_scikit_learn():
    examples = made_up(200, lambda x: x[0] - 2 * x[1] - 1)
    features = examples.features[:, :3]
    assert (features.std(axis=0) > LEAST_SPREAD).all()
    rows = _Rows(features, examples.is_booked, np.ones(len(features)))
    slopes, intercept = _logistic(features, np.zeros(len(features)), rows, penalty=1e-6)
    peer = LogisticRegression(C=1e6).fit(features, examples.is_booked)
    np.testing.assert_allclose([*slopes, intercept], [*peer.coef_[0], *peer.intercept_], atol=0.01)


def test_trees_learn_what_no_straight_line_can_and_chances_are_calibrated(monkeypatch):
    monkeypatch.setattr("nextstay.methods.ranking.learning.ENOUGH_ROWS", 15_000)  # So half of the misses are left out.

    def log_odds(x):
        return -3 + x[1] + 2 * (x[2] > 0) * (x[3] > 0) - 2 * (x[2] > 0) * (x[3] <= 0)

    ranker = Ranker.from_bytes(learn_ranker(made_up(2000, log_odds), SOURCES, Settings()).to_bytes())

    summary = json.loads(ranker.summary)
    assert (summary["best_source"], summary["stage"]) == ("own_history", "trees")
    fresh = made_up(2000, log_odds, seed=1)
    chances = ranker.chances(fresh.features, fresh.member_features, fresh.booker)
    for rows in np.array_split(np.argsort(chances), 5):
        assert chances[rows].mean() == pytest.approx(0.2 * fresh.is_booked[rows].mean(), rel=0.2, abs=0.002)


def test_ndcg_of_candidates_equals_that_of_a_plain_sort():
    examples = made_up(50, lambda x: x[0] - 1)
    score = examples.features[:, 0].round()
    for booker, value in enumerate(ndcg(examples, score)):
        own = examples.booker == booker
        listed = examples.is_booked[own][np.argsort(-score[own], kind="stable")][:10]
        gains = 1 / np.log2(np.arange(10) + 2)
        assert value == pytest.approx(listed @ gains / gains[: examples.hotels_booked[booker]].sum())


def test_with_little_data_the_order_stays_close_to_the_best_source():
    examples = made_up(80, lambda x: -2 + 1.5 * x[1])
    choice = learn_ranker(examples, SOURCES, Settings()).choice
    assert np.corrcoef(choice.predict(examples.features), examples.features[:, 1])[0, 1] > 0.95


def test_with_too_few_bookings_nothing_is_learnt():
    ranker = learn_ranker(made_up(8, lambda x: x[1] - 2), SOURCES, Settings())
    assert json.loads(ranker.summary) == {"stage": "untrained"}


@pytest.fixture(scope="module")
def travellers():
    """600 members who each keep to one of ten groups of hotels, over 200 days."""
    random = np.random.default_rng(0)
    return make_members([(member % 10 * 12 + random.integers(0, 12, 20)).tolist() for member in range(600)], 120)


def test_bookings_in_the_label_window_change_labels_but_no_feature(travellers):
    day = TODAY - 90
    others = replace(travellers, hotel=np.where(travellers.booked_day >= day, 0, travellers.hotel).astype(np.int32))
    sources = [*SOURCES, "transitions", "ease"]
    first, second = (
        make_examples(
            train_window(label_window(members, make_context(120), day), 50, sources, Settings()), sources, Settings()
        )
        for members in (travellers, others)
    )
    np.testing.assert_array_equal(first.features, second.features)
    assert (first.is_booked != second.is_booked).any()


def test_windows_end_by_the_as_of_date_and_stop_when_there_are_enough_labels(travellers):
    settings = Settings(ranker={"max_labelled_members": 700})
    assert plan_windows(travellers, make_context(120), settings) == [(TODAY - 90, 600), (TODAY - 30, 100)]
    days = [day for day, _ in plan_windows(travellers, make_context(120), Settings(ranker={"windows": 4}))]
    assert days == [TODAY - 90, TODAY - 30, TODAY - 45, TODAY - 135]


def test_long_horizon_leaves_a_quarter_of_the_labels_for_the_last_eight_weeks(travellers):
    settings, context = Settings(ranker={"max_labelled_members": 400}), make_context(120)
    assert plan_windows(travellers, context, settings) == [(TODAY - 90, 400)]
    assert plan_windows(travellers, replace(context, horizon_days=180), settings) == [
        (TODAY - 180, 300),
        (TODAY - 56, 100),
    ]


def test_history_shorter_than_the_horizon_trains_a_ranker_that_is_not_taken_for_calibrated(travellers):
    context, settings = replace(make_context(120), horizon_days=365), Settings(ranker={"windows": 2})
    assert plan_windows(travellers, context, settings) == [(TODAY - 100, 600), (TODAY - 33, 600)]
    assert plan_windows(travellers.take(np.arange(49)), context, settings) == []
    whole = made_up(200, lambda x: x[1] - 2)
    short, usual = (
        learn_ranker(each, SOURCES, settings) for each in (replace(whole, horizons_ago=np.full(200, 0.3)), whole)
    )
    assert is_trained(short.summary) and not is_calibrated(short.summary) and not short.hits_per_demand
    assert is_calibrated(usual.summary) and usual.hits_per_demand


def test_ranker_gives_way_to_a_trend_that_is_clearly_better_in_the_recent_window_alone():
    old, new = made_up(1500, lambda x: 3 * x[2] - 6), made_up(300, lambda x: 3 * x[1] - 6, seed=1)
    sources, settings = ["recent_popular", "trend"], Settings(ranker={"max_trees": 0})

    def trend_against_old_signal(horizons_ago):
        examples = pool([old, replace(new, horizons_ago=np.full(300, horizons_ago))])
        weights = learn_ranker(examples, sources, settings).choice.weights[0]
        return weights[1] / weights[2]

    assert trend_against_old_signal(0.33) > 1 > 2 * trend_against_old_signal(0.34)


def test_window_whose_horizon_has_not_ended_holds_nothing_from_the_as_of_date_on(travellers):
    window = label_window(travellers, make_context(120).before(TODAY - 50), TODAY - 95)
    assert window.horizons_ago == 0.5
    assert TODAY - 95 <= window.later.booked_day.min() <= window.later.booked_day.max() < TODAY - 50


def test_half_a_horizon_teaches_the_order_but_not_the_level():
    whole, half = made_up(500, lambda x: x[1] - 2), made_up(500, lambda x: x[1] - 3, seed=1)
    examples = pool([whole, replace(half, horizons_ago=half.horizons_ago / 2)])
    choice = learn_ranker(examples, SOURCES, Settings()).choice
    assert expit(choice.predict(whole.features)).mean() == pytest.approx(whole.is_booked.mean(), rel=0.03)


def test_ranker_that_loses_to_its_best_source_on_held_out_members_gives_way_to_it():
    usual, contrary = made_up(1200, lambda x: 2 * x[1] + 2 * x[2] - 4), made_up(1200, lambda x: 2 * x[1] - 2 * x[2] - 4)
    is_booked = np.where(is_held_out(usual.booker), contrary.is_booked, usual.is_booked)
    hotels_booked = np.maximum(1, np.bincount(usual.booker, is_booked).astype(int))
    ranker = learn_ranker(replace(usual, is_booked=is_booked, hotels_booked=hotels_booked), SOURCES, Settings())
    assert json.loads(ranker.summary)["stage"] == "best source"
    assert not ranker.choice.weights[:, 2].any()


def test_ranker_that_is_not_clearly_better_is_averaged_with_its_source_and_a_clear_winner_is_not():
    examples = made_up(600, lambda x: 2 * x[1] + 2 * x[2] - 4)
    truth, source = examples.features[:, 1] + examples.features[:, 2], examples.features[:, 1]
    assert _choose_blend(examples, truth, source, 0).source_share == 0
    assert _choose_blend(examples, source, truth, 0).source_share == 1
    assert 0.2 < _choose_blend(examples, examples.features[:, 2], source, 0).source_share < 0.8


def test_member_first_seen_in_the_window_is_left_out_unless_listed():
    members = make_members([[0], [0], [0] * 12], 1, is_listed=[False, True, False])
    assert label_window(members, make_context(1), TODAY - 90).known.counts.tolist() == [0, 3]


def test_tuning_drops_a_source_that_adds_nothing_and_keeps_the_one_that_pays(travellers):
    sources = ["recent_popular", "most_popular", "knn_items"]
    trial = train_window(label_window(travellers, make_context(120), TODAY - 120), 600, sources, Settings())
    assert select_sources([trial], Settings()) == ["recent_popular", "knn_items"]


def test_tuning_finds_a_shorter_memory_when_fashion_has_changed_but_respects_the_user():
    # Ten hotels were everyone's choice for long; since 150 days ago it is ten others.
    random = np.random.default_rng(0)
    histories = [[*random.integers(0, 10, 45), *random.integers(10, 20, 15)] for _ in range(200)]
    window = label_window(make_members(histories, 20), make_context(20), TODAY - 110)

    changes = tune_models(window, 200, ["recent_popular"], Settings())

    assert changes["recent_popular"]["half_life_days"] < Settings().models.recent_popular.half_life_days
    assert not tune_models(
        window, 200, ["recent_popular"], Settings(models={"recent_popular": {"half_life_days": 500}})
    )
