import numpy as np
import pytest

from nextstay.methods.models.links import Nearby, Transitions
from nextstay.methods.models.registry import MODELS
from nextstay.methods.ranking.affinity import closeness
from nextstay.methods.ranking.features import LocalModels, describe, feature_families
from nextstay.methods.ranking.hotel_features import HotelFeatures
from nextstay.methods.ranking.metrics import accuracy, interval
from nextstay.settings import Settings
from tests.support.arrays import make_context, make_members


def test_features_of_a_hand_worked_member():
    context = make_context(
        4, latitude=[0, 0, 0, np.nan], longitude=[0, 0.1, 90, np.nan], brand=[0, 0, 1, -1], stars=[3, 4, 5, np.nan]
    )
    members = make_members([[0, 2, 0], [0, 1], [0, 1]], 4)  # The first booked 30, 20 and 10 days ago.
    facts = HotelFeatures.fit(members, context)
    local = LocalModels({"recent_popular": MODELS["recent_popular"].fit(members, context, Settings())}, facts, facts)

    described = describe(members.take(np.array([0])), context, local, {"recent_popular": 4}, np.ones(4, bool), 4)

    names = list(feature_families(["recent_popular"]))
    of = {
        h: dict(zip(names, row, strict=True))
        for h, row in zip(described.candidates.hotel, described.features, strict=True)
    }
    expected = {
        0: {
            "pair_stays": np.log(3),
            "pair_share_of_stays": 2 / 3,
            "pair_stays_lately": np.log1p(0.5**1.5 + 0.5**0.5),
            "pair_days_since_stay": np.log(11),
            "pair_days_as_guest": np.log(21),
            "member_stay_count": np.log(4),
            "member_days_as_member": np.log(31),
            "member_variety": 2 / 3,
            "is_repeat": 1,
        },
        1: {
            "pair_stays": 0,
            "pair_booked_together": np.sqrt(2 / (3 + 5)),  # Two of hotel 0's three guests.
            "pair_closeness": closeness(11.1195),  # A tenth of a degree at the equator.
            "pair_same_brand": 2 / 3,
            "pair_stars_gap": 1,
            "is_repeat": 0,
        },
        2: {"pair_stays_since_stay": np.log(2), "pair_booked_together": 0},  # One shared guest is not "guests".
        3: {"pair_closeness": 0, "pair_same_brand": 0, "pair_stars_gap": 0, "hotel_guests": np.log(0.2)},
    }
    for hotel, values in expected.items():
        assert {name: of[hotel][name] for name in values} == pytest.approx(values, abs=1e-4)


def test_transitions_point_forwards_and_favour_the_very_next_stay():
    model = Transitions.fit(make_members([[0, 1, 2]] * 3, 4), make_context(4), Settings())
    after_first, after_last = model.score(make_members([[0], [2]], 4))
    assert after_first[1] > after_first[2] > after_first[3] == 0
    assert not after_last.any()


def test_nearby_reaches_across_the_date_line():
    context = make_context(3, latitude=[0, 0, 0], longitude=[179.9, -179.9, 175])
    (scores,) = Nearby.fit(make_members([[0]], 3), context, Settings()).score(make_members([[0]], 3))
    assert scores[1] > scores[2] > 0


def test_metrics_of_a_hand_worked_case():
    # Member 0 booked three hotels, listed 2nd, 3rd and 9th. Member 1 booked one that was not listed. Member 2 none.
    measured = accuracy(np.array([0, 0, 0]), np.array([2, 3, 9]), np.array([3, 1, 0]), at=5)
    ndcg = (1 / np.log2(3) + 1 / 2) / (1 + 1 / np.log2(3) + 1 / 2)
    for metric, value in {"recall": 2 / 3, "ndcg": ndcg, "precision": 2 / 5, "mrr": 1 / 2}.items():
        np.testing.assert_allclose(measured[metric], [value, 0, np.nan])
    assert interval(np.array([1.0, 3.0, np.nan])) == pytest.approx((2, 1.96))
