from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from nextstay.methods.ranking.examples import label_window, make_examples, train_window
from nextstay.methods.ranking.features import describe_members
from nextstay.methods.ranking.learning import learn_ranker, untrained_ranker
from nextstay.methods.ranking.level import FORECAST_WEIGHT, GROWTH_SHARE, PACE_SHARE, History, Level, find_level
from nextstay.methods.ranking.lists import Recommender
from nextstay.settings import Settings
from tests.support.arrays import TODAY, make_context, make_members

SOURCES = ["recent_popular", "own_history"]


def booking_once(per_day, days, **columns):
    """`per_day(age)` members book on the day that many days ago, and never again."""
    ages = [age for age in range(days, 0, -1) for _ in range(per_day(age))]
    return make_members([[0]] * len(ages), 1, booked_day=TODAY - np.array(ages), **columns)


def test_totals_count_members_and_the_root_of_their_hotels_but_not_those_who_joined_since():
    members = make_members([[0, 1, 2, 3], [0, 0], [1], [2] * 9], 4, is_listed=[True, True, False, False])
    assert History(members, 84).totals(TODAY - 50, 50).tolist() == [3, 2 + 1 + 1]


def test_forecast_follows_the_pace_of_the_last_weeks_in_part():
    history = History(booking_once(lambda age: 20 if age <= 21 else 10, 84), 84)
    assert history.forecast(TODAY) == pytest.approx(1050 * (141 / 88.5) ** PACE_SHARE)
    assert history.forecast(TODAY - 80) is None


def test_forecast_follows_the_growth_in_members_in_part():
    steady = booking_once(lambda age: 10, 84)
    days = [*steady.booked_day, *[TODAY - 30] * 840]
    grown = make_members([[0]] * 1680, 1, booked_day=days, is_listed=np.arange(1680) < 840)
    # The newcomers also make one of the twelve weeks no busier, as they were not members when it began.
    assert History(grown, 84).forecast(TODAY) == pytest.approx(840 * 2**GROWTH_SHARE)


@pytest.mark.parametrize(
    ("busy", "days", "factor"),
    [
        ({364: 15, 728: 15}, 900, 1.5),
        ({364: 12, 728: 48}, 900, 1.2 ** (np.log(1.2) / np.log(4.8))),
        ({364: 15, 728: 5}, 900, 1),
        ({364: 15}, 500, 1.5**0.5),
        ({84: 15}, 200, 1.5**0.3),
    ],
)
def test_season_counts_as_far_as_two_years_agree_and_without_one_the_trend_does(busy, days, factor):
    members = booking_once(lambda age: next((n for first, n in busy.items() if 0 <= first - age < 84), 10), days)
    assert History(members, 84).correction(TODAY) == pytest.approx(factor, rel=0.002)


@pytest.fixture(scope="module")
def night():
    random, context, settings = np.random.default_rng(0), make_context(120), Settings()
    days = [np.sort(TODAY - random.integers(1, 300, random.poisson(2))) for _ in range(3000)]
    hotels = [(member % 10 * 12 + random.integers(0, 12, len(own))).tolist() for member, own in enumerate(days)]
    members = make_members(hotels, 120, booked_day=np.concatenate(days))
    trained = train_window(label_window(members, context, TODAY - 90), 3000, SOURCES, settings)
    ranker = learn_ranker(make_examples(trained, SOURCES, settings), SOURCES, settings)
    return members, Recommender(context, ranker, trained.local.__getitem__, 8)


def lists_at(level, recommender, members):
    lists = replace(recommender, method=level.applied_to(recommender.method)).lists(members, np.ones(120, bool), 10)
    return lists.hotel[lists.rank <= 10], lists.score[lists.rank <= 10].sum()


def test_level_brings_both_totals_to_the_mean_of_forecast_and_ranker_and_changes_no_order(night):
    members, recommender = night
    recommender = replace(recommender, method=Level(-1, -0.5).applied_to(recommender.method))
    ranker, history, features = recommender.method, History(members, 90), describe_members(members, TODAY)

    level = find_level(recommender, members)

    (hotels, hits), (same_hotels, levelled_hits) = (lists_at(each, recommender, members) for each in (Level(), level))
    own = np.array([expit(ranker.activity.predict(features)).sum(), hits])
    forecast = history.forecast(TODAY) * [1, ranker.hits_per_demand]
    assert (forecast > 1.5 * own).all()
    bookers = expit(level.applied_to(ranker).activity.predict(features)).sum()
    wanted = forecast**FORECAST_WEIGHT * own ** (1 - FORECAST_WEIGHT) * history.correction(TODAY)
    assert [bookers, levelled_hits] == pytest.approx(wanted, rel=1e-3)
    np.testing.assert_array_equal(hotels, same_hotels)


def test_steady_bookings_need_little_correction_and_an_untrained_ranker_gets_none(night):
    members, recommender = night
    level = find_level(recommender, members)
    assert 0 < max(abs(level.activity), abs(level.choice)) < 0.15
    assert find_level(replace(recommender, method=untrained_ranker(SOURCES)), members) == Level()
