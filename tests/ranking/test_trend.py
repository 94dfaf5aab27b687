"""The trend by itself, and lists that follow it when the world changes."""

import json
from dataclasses import replace

import numpy as np
import pytest

from nextstay.methods.models.popular import RecentPopular
from nextstay.methods.models.trend import Evidence, Trend, first_days, fit_mixture
from nextstay.methods.ranking.examples import (
    label_window,
    make_examples,
    model_ndcg,
    plan_windows,
    pool,
    train_window,
)
from nextstay.methods.ranking.learning import learn_ranker, ndcg, sure_part, untrained_ranker
from nextstay.settings import Settings
from tests.support.arrays import TODAY, make_context, make_members

HOTELS = 100
SOURCES = ["recent_popular", "trend", "transitions"]
CONTEXT = replace(make_context(HOTELS), horizon_days=365)


def guests(changed_days_ago):
    """3,000 members over 800 days up to TODAY and 60 after. Four stays in five are at the member's own hotel.

    From the change on, they follow a fashion instead, which moves on by one hotel every six days.
    """
    random = np.random.default_rng(0)
    ages = [np.sort(random.integers(-60, 800, 1 + random.poisson(2)))[::-1] for _ in range(3000)]
    counts, age = [len(own) for own in ages], np.concatenate(ages)
    own = np.repeat(random.integers(HOTELS, size=len(ages)), counts)
    in_fashion = (random.geometric(0.1, len(age)) - age // 6) % HOTELS
    usual = np.where(age < changed_days_ago, in_fashion, own)
    hotel = np.where(random.random(len(age)) < 0.8, usual, random.integers(HOTELS, size=len(age)))
    histories = [each.tolist() for each in np.split(hotel, np.cumsum(counts)[:-1])]
    return make_members(histories, HOTELS, booked_day=TODAY - age, is_listed=[False] * len(ages))


def test_score_is_the_chance_of_a_return_plus_that_of_following_the_crowd():
    trend = Trend(np.array([0.5, 0.3, 0.2], np.float32), np.zeros(5), repeat_share=0.6, kept_by_past=0.5)
    members = make_members([[], [1, 2]], 3, booked_day=[TODAY - 181, TODAY - 1])
    expected = [[0.2, 0.12, 0.08], [0.2, 0.06 + 0.6 / 3, 0.04 + 0.6 * 2 / 3]]
    np.testing.assert_allclose(trend.score(members), expected, rtol=1e-6)


def test_mixture_credits_each_booking_to_what_foretold_it():
    kind = np.repeat([0, 1, 2], [59, 19, 20])
    popularity, is_repeat = np.eye(3)[kind, :2], 1.0 * (kind == 2)
    weights, repeat_share, kept = fit_mixture(Evidence(popularity, is_repeat, np.full((98, 2), 0.5), np.ones(98)))
    assert weights == pytest.approx([60 / 80, 20 / 80])
    assert repeat_share == pytest.approx(20.5 / 99)
    assert kept == pytest.approx(21 / 50)  # Following the crowd would have led to 49 repeats by itself.


@pytest.mark.parametrize(
    ("per_day", "idle_days", "ages"), [(10, 0, [14, 28, 56]), (10, 30, [40, 50, 70]), (1, 0, [100, 200, 200])]
)
def test_windows_reach_back_until_they_hold_enough_bookings_but_leave_a_third(per_day, idle_days, ages):
    days = np.repeat(TODAY - idle_days - np.arange(300, 0, -1), per_day)
    members = make_members([[0]] * len(days), 1, booked_day=days)
    assert first_days(members, TODAY) == [TODAY - age for age in ages]


def test_last_weeks_choose_how_fast_popularity_fades_and_how_much_repeats_count():
    steady, changed = (Trend.fit(guests(days).before(TODAY), CONTEXT, Settings()) for days in (-60, 100))
    assert steady.repeat_share > 0.7 and changed.repeat_share < 0.05
    assert steady.half_life_weights[:2].sum() < 0.3 and changed.half_life_weights[:2].sum() > 0.6


def test_only_the_part_of_a_gain_beyond_its_interval_is_sure():
    noise = np.tile([-1.0, 1.0], 50)  # Its interval is 1.96 / √99.
    assert sure_part(noise + 0.15) == sure_part(noise - 1) == sure_part(np.ones(5)) == 0
    assert sure_part(noise + 1) == pytest.approx(1 - 1.96 / 99**0.5)


def coming_weeks(members):
    """The 60 days from TODAY as a trained window, and its examples."""
    window = label_window(members, replace(CONTEXT, day=TODAY + 61), TODAY)
    trained = train_window(window, len(members), SOURCES, Settings())
    return trained, make_examples(trained, SOURCES, Settings())


def learnt(members):
    known, settings = members.before(TODAY), Settings()
    plan = plan_windows(known, CONTEXT, settings)
    windows = [train_window(label_window(known, CONTEXT, day), count, SOURCES, settings) for day, count in plan]
    return learn_ranker(pool([make_examples(window, SOURCES, settings) for window in windows]), SOURCES, settings)


@pytest.mark.parametrize("has_label_windows", [True, False])
def test_lists_keep_up_with_the_best_popularity_in_hindsight_when_habit_gives_way_to_fashion(has_label_windows):
    members = guests(changed_days_ago=80)
    ranker = learnt(members) if has_label_windows else untrained_ranker(SOURCES)
    trained, test = coming_weeks(members)

    def of_popularity(half_life_days):
        settings = Settings(models={"recent_popular": {"half_life_days": half_life_days}})
        model = RecentPopular.fit(trained.window.known, CONTEXT, settings)
        return model_ndcg(trained.window, trained.rows, model, model).mean()

    assert (json.loads(ranker.summary)["stage"] != "untrained") == has_label_windows
    assert ndcg(test, ranker.choice.predict(test.features)).mean() > 0.93 * max(map(of_popularity, (7, 30, 365)))
