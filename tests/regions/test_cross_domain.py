from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from nextstay.methods.models.context.visits import RegionVisits
from nextstay.methods.models.cross_domain import CrossDomain, Regions, Visitors
from nextstay.methods.models.data import UNKNOWN
from nextstay.settings import Settings
from tests.support.arrays import TODAY, make_context, make_members

# Two hotels in each of six regions. Hotel 12 has no coordinates but shares a city with hotel 2; hotel 13 has neither.
HOTEL_REGION = [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, UNKNOWN, UNKNOWN]
CITY = [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 1, UNKNOWN]


def context_of(tours, days=None):
    visitor = np.repeat(np.arange(len(tours)), [len(tour) for tour in tours])
    day = np.array(days or [UNKNOWN] * len(tours))[visitor]
    visits = RegionVisits(7, np.array(HOTEL_REGION), visitor, np.concatenate(tours), day)
    return replace(make_context(len(CITY), city=CITY), visits=visits)


CONTEXT = context_of([[0, 1], [2, 3], [4, 6]] * 40)


def members(*histories):
    return make_members(histories, len(CITY))


@pytest.mark.parametrize(("region_count", "neighbours"), [(6, 5), (40, 1), (40, 25), (900, 30), (40, 1000)])
def test_the_neighbours_are_those_that_brute_force_finds(region_count, neighbours):
    rng = np.random.default_rng(region_count)
    theirs, ours = (rng.random((count, region_count)) < rng.uniform(0, 0.6, (count, 1)) for count in (200, 60))
    # With one factor per visitor, the mean taste shows who was chosen.
    visitors = Visitors(csr_matrix(theirs.T), np.eye(200, dtype=np.float32), np.zeros((0, 200)), neighbours)
    weights = visitors.tastes_like(csr_matrix(ours))
    for own, weight in zip(ours, weights, strict=True):
        jaccard = (own & theirs).sum(axis=1) / np.maximum((own | theirs).sum(axis=1), 1)
        nearest = sorted(jaccard[jaccard > 0])[-neighbours:]
        assert sorted(jaccard[weight > 0]) == nearest
        assert weight[weight > 0] * len(nearest) == pytest.approx(1)


def test_a_member_is_sent_where_visitors_of_their_region_also_went():
    model = Regions.fit(members([0], [4]), CONTEXT, Settings())
    after_region_0, after_region_2 = model.score(members([0], [4]))
    assert after_region_0[[2, 3]].min() > after_region_0[4:12].max()
    assert after_region_2[[6, 7]].min() > after_region_2[[0, 1, 2, 3, 8, 9, 10, 11]].max()


def test_within_a_region_hotels_follow_their_guests():
    (scores,) = Regions.fit(members([3], [3], [3], [2]), CONTEXT, Settings()).score(members([0]))
    assert scores[3] - scores[2] == pytest.approx(np.log(4 / 2), abs=1e-5)


def test_members_with_the_same_regions_get_the_same_scores():
    scores = Regions.fit(members([0]), CONTEXT, Settings()).score(members([0, 4], [5, 1, 1]))
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)


def test_a_member_who_shares_no_region_with_a_visitor_gets_no_opinion():
    assert not Regions.fit(members([0]), CONTEXT, Settings()).score(members([], [10], [13])).any()


def test_a_hotel_without_coordinates_goes_with_its_city():
    model = Regions.fit(members([0]), CONTEXT, Settings())
    scores = model.score(members([2], [12]))
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)
    assert scores[0, 12] == pytest.approx(scores[0, 2], abs=1e-5)


def test_a_hotel_with_no_place_at_all_is_still_recommended_by_its_guests():
    model = CrossDomain.fit(members(*[[0, 13]] * 30, *[[4, 6]] * 30, *[[8, 10]] * 30), CONTEXT, Settings())
    assert set(np.argsort(-model.score(members([0]))[0])[:2]) == {0, 13}


def test_check_ins_that_came_later_teach_an_earlier_window_nothing():
    early = [[0, 1], [2, 3]] * 20
    context = context_of(early + [[0, 4]] * 60, [TODAY - 50] * 40 + [TODAY - 10] * 60).before(TODAY - 10)
    scores = [
        Regions.fit(members([0]), known, Settings()).score(members([0])) for known in (context, context_of(early))
    ]
    assert np.array_equal(*scores)


def test_the_mix_is_equation_6_1_on_standardised_scores():
    rng = np.random.default_rng(0)
    guests = members(*[rng.integers(12, size=3) for _ in range(80)])
    model = CrossDomain.fit(guests, CONTEXT, Settings(regions={"hotel_weight": 0.7}))
    member = members([0, 4])
    (of_hotels,) = model.bpr.score(member)
    visitors = model.regions.visitors
    is_neighbour = visitors.by_region[[0, 2]].getnnz(axis=0) > 0
    of_regions = (visitors.tastes[is_neighbour] @ visitors.region_vectors.T).mean(axis=0)[[*HOTEL_REGION[:12], 1]]
    of_regions = np.append(of_regions, of_regions.mean())
    standard = [(scores - scores.mean()) / scores.std() for scores in (of_hotels, of_regions)]
    assert model.score(member)[0] == pytest.approx(0.7 * standard[0] + 0.3 * standard[1], abs=1e-4)


@pytest.mark.parametrize("kind", [Regions, CrossDomain])
def test_the_models_name_what_they_lack(kind):
    assert kind.missing_input(make_context(1)) == "hotel coordinates"
    assert kind.missing_input(make_context(1, latitude=[1.0], longitude=[1.0])) == "check-ins"
    assert kind.missing_input(CONTEXT) is None


@pytest.mark.parametrize("kind", [Regions, CrossDomain])
@pytest.mark.parametrize("context", [CONTEXT, context_of([[0], [1]]), context_of([[0, 1]], [TODAY]).before(TODAY)])
def test_a_stored_model_scores_as_before_even_with_no_visitor_to_learn_from(kind, context):
    model = kind.fit(members([0, 2], [4]), context, Settings())
    scores = model.score(members([0], []))
    assert scores.dtype == np.float32
    assert np.isfinite(scores).all()
    assert np.array_equal(kind.from_bytes(model.to_bytes()).score(members([0], [])), scores)
