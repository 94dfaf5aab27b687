"""The pairwise kernel, its samplers, and how BPR and BPRx3 fold members in."""

from datetime import date

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nextstay.errors import NextstayError
from nextstay.methods.models.bpr import BPR, BPRx3
from nextstay.methods.models.data import day_number
from nextstay.methods.models.intent import intent_features, intent_pools
from nextstay.methods.models.pairwise import (
    UNIFORM,
    Factors,
    Sampler,
    Triples,
    _descend,
    _draw_negatives,
    train_pairwise,
)
from nextstay.settings import Settings, load_settings
from tests.support.arrays import TODAY, make_members
from tests.support.planted import HOTELS, group_of, planted_context, planted_members


def draw(members, sampler, times=400):
    """Times × stays."""
    stays = members.starts, members.hotel.astype(np.uint32)
    chances = np.random.default_rng(0).random((times, 2, len(members.hotel)), np.float32)
    return np.array([_draw_negatives(*stays, members.hotel_count, sampler, chance) for chance in chances])


def negatives(members, sampler):
    return [set(drawn) - {own} for drawn, own in zip(draw(members, sampler).T, members.hotel, strict=True)]


def test_a_step_follows_the_gradient_and_pulls_towards_the_offset():
    random = np.random.default_rng(0)
    member, hotels, offset = (random.standard_normal((rows, 16), np.float32) / 3 for rows in (1, 2, 2))
    bias, sign = np.float32([0.2, 0.5]), np.array([1, -1])
    slope = 1 / (1 + np.exp(sign @ (hotels @ member[0] + bias)))
    expected = [
        member + 0.1 * (slope * sign @ hotels - 0.3 * member),
        hotels + 0.1 * (slope * np.outer(sign, member) - 0.3 * (hotels - offset)),
        bias + 0.1 * (slope * sign - 0.3 * bias),
    ]

    triple = np.array([0, 1]), np.uint32([0]), np.uint32([1])
    _descend(Triples(*triple), Factors(member, hotels, bias), offset, np.float32(0.1), np.float32(0.3), (0,))

    for found, wanted in zip([member, hotels, bias], expected, strict=True):
        assert_allclose(found, wanted, atol=1e-6)


def test_the_boldest_settings_do_not_diverge_on_noise():
    members = make_members(np.random.default_rng(0).integers(0, 200, (500, 60)).tolist(), 200)
    settings = Settings(models={"bpr": {"learning_rate": 0.5, "regularisation": 0.001}})
    assert np.abs(BPR.fit(members, planted_context(200), settings).vectors).max() < 10


def test_plain_negatives_are_the_hotels_that_the_member_never_booked():
    assert negatives(make_members([[0, 1], [2], [0, 1, 2, 3]], 4), UNIFORM) == [{2, 3}, {2, 3}, {0, 1, 3}] + [set()] * 4


def test_recency_negatives_are_own_hotels_not_booked_again_since():
    members = make_members([[0, 1, 2, 0]], 4)
    assert negatives(members, UNIFORM._replace(recency_share=1.0)) == [{3}, set(), {1}, {1, 2}]


def test_intent_negatives_are_booked_by_others_for_the_same_kind_of_trip():
    members = make_members([[0], [1], [2], [3]], 5, children=[2, 1, 0, 0], adults=[2, 2, 1, 1])
    assert negatives(members, Sampler(0.0, 1.0, *intent_pools(members, min_stays=2))) == [{1}, {0}, {3}, {2}]


def test_samplers_are_used_in_their_shares():
    pool = np.uint32([2]), np.uint32([0, 0]), np.uint32([1, 1])
    drawn = draw(make_members([[0, 1]], 1000), Sampler(0.1, 0.5, *pool), times=4000)[:, 1]
    assert_allclose([np.mean(drawn == 0), np.mean(drawn == 2), np.mean(drawn > 2)], [0.1, 0.5, 0.4], atol=0.03)


def test_a_rare_kind_of_trip_widens_until_it_has_enough_stays():
    members = make_members(
        [[0], [1], [2], [3]], 4, adults=[1, 1, 1, 2], booked_day=[TODAY, TODAY, TODAY - 100, TODAY - 100]
    )
    pool, starts, sizes = intent_pools(members, min_stays=2)
    pools = [sorted(pool[start : start + size]) for start, size in zip(starts, sizes, strict=True)]
    assert pools == [[0, 1], [0, 1], [0, 1, 2], [0, 1, 2, 3]]


def test_a_weekend_stay_includes_a_saturday_night():
    friday = day_number(date(2026, 6, 5))
    members = make_members(
        [[0] * 5], 1, check_in_day=[friday, friday, friday + 1, friday + 2, -1], nights=[1, 2, 1, 6, 2]
    )
    assert intent_features(members)[1].tolist() == [1, 2, 2, 1, 0]


def test_folding_in_comes_close_to_the_trained_member_vectors():
    members, settings = planted_members(), Settings()
    offset = np.zeros((HOTELS, settings.models.bpr.factors), np.float32)
    trained = train_pairwise(members, settings.models.bpr, UNIFORM, offset, settings.seed)
    expected = trained.members @ trained.hotels.T + trained.bias
    folded = BPR.fit(members, planted_context(), settings).score(members)
    assert np.corrcoef(folded.ravel(), expected.ravel())[0, 1] > 0.9


def test_bprx3_follows_a_member_who_moved_on_and_bpr_does_not():
    days = [TODAY - 900, TODAY - 890, TODAY - 20, TODAY - 10]
    movers = make_members([[0, 4, 1, 5], [1, 5, 0, 4]], HOTELS, booked_day=days * 2)
    plain, recent = (kind.fit(planted_members(), planted_context(), Settings()).score(movers) for kind in (BPR, BPRx3))
    assert_allclose(plain[0], plain[1], atol=1e-4)
    assert group_of(np.argsort(-recent)[:, :4]).tolist() == [[1] * 4, [0] * 4]


def test_stays_at_hotels_that_the_model_does_not_know_say_nothing():
    model = BPR.fit(make_members([[0, 1], [1, 2], [3]], 6), planted_context(6), Settings())
    scores = model.score(make_members([[5], [0, 5], [0]], 6))
    assert not scores[0].any()
    assert_allclose(scores[1], scores[2], atol=1e-6)


def test_sampler_shares_above_one_are_refused():
    with pytest.raises(NextstayError, match="add up to more than 1"):
        load_settings(None, models={"bprx3": {"recency_share": 0.6}})


@pytest.mark.parametrize(("times_as_many", "penalty"), [(0.5, 0.05), (2, 0.025), (100, 0.01)])
def test_penalty_falls_as_the_stays_grow(monkeypatch, times_as_many, penalty):
    members, context = planted_members(), planted_context()
    expected = BPR.fit(members, context, Settings(models={"bpr": {"regularisation": penalty}}))
    monkeypatch.setattr("nextstay.methods.models.bpr.FULL_PENALTY_STAYS", len(members.hotel) / times_as_many)
    np.testing.assert_allclose(BPR.fit(members, context, Settings()).vectors, expected.vectors, atol=1e-4)
