from datetime import datetime, time

import numpy as np
import pytest
from scipy import stats

from nextstay.campaigns.display import show_result
from nextstay.campaigns.results import compare_means, compare_shares, results
from tests.support.campaigns import Group, day


def booking(member, offset, amount, **more):
    return {
        "member_id": member,
        "hotel_id": "h7",
        "booked_at": datetime.combine(day(offset), time(23)),
        "amount": amount,
        **more,
    }


def test_bookings_in_the_window_are_compared_net_of_cancellations(group, capsys):
    group.members = Group(group.root, members=20).members
    treated = list(group.publish().lists(holdout=0.4))
    held = sorted(set(group.members) - set(treated))
    group.bookings = [
        booking(treated[0], 0, 100),
        booking(treated[0], 13, 50),
        booking(treated[1], 3, None),
        booking(treated[2], 3, 999, is_cancelled=True),
        booking(treated[3], -1, 999),
        booking(treated[4], 14, 999),
        booking(held[0], 5, 70),
    ]
    [result] = results(group.publish(day(20)).warehouse, "spring", None, 14)

    assert (result.window_end, result.days_known, result.holdout_members) == (day(13), 14, len(held))
    means = {name: (m.treated * len(treated), m.holdout * len(held)) for name, m in result.measures.items()}
    assert np.allclose(list(means.values()), [(2, 1), (3, 1), (150, 70)])
    revenue = [[amount] + [0] * (len(arm) - 1) for amount, arm in [(150, treated), (70, held)]]
    measure = result.measures["revenue_per_member"]
    assert (measure.low, measure.high) == pytest.approx(
        stats.ttest_ind(*revenue, equal_var=False).confidence_interval()
    )
    show_result(result)
    printed = capsys.readouterr().out
    assert "from 2026-06-01 to 2026-06-14" in printed
    assert "could be chance" in printed
    assert "1 bookings have no amount" in printed


def test_results_say_when_the_window_is_not_over_or_nobody_was_held_out(group):
    group.publish().export()
    assert results(group.warehouse, "spring", None, 14)[0].measures == {}
    [result] = results(group.publish(day(5)).warehouse, "spring", day(0), 14)
    assert "knows 5 of the window's 14 days" in result.notes[0]
    assert "no holdout" in result.notes[1]
    assert list(result.measures) == ["share_who_booked", "bookings_per_member"]
    assert result.measures["bookings_per_member"].difference is None


def test_intervals_cover_the_true_lift_95_times_in_100():
    random, covered = np.random.default_rng(0), []
    for _ in range(600):
        treated = (random.random(9000) < 0.06) * random.lognormal(5, 0.7, 9000)
        held = (random.random(1000) < 0.05) * random.lognormal(5, 0.7, 1000)
        share = compare_shares(*((int(np.count_nonzero(arm)), len(arm)) for arm in (treated, held)))
        revenue = compare_means(*((arm.mean(), arm.var(ddof=1), len(arm)) for arm in (treated, held)))
        covered.append([share.low < 0.01 < share.high, revenue.low < 0.01 * np.exp(5 + 0.7**2 / 2) < revenue.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.025)


def test_a_holdout_with_no_booking_gives_no_false_certainty():
    assert compare_shares((30, 900), (0, 20)).low < 0
    assert compare_means((0.03, 0.03, 900), (0.0, 0.0, 20)).low is None
