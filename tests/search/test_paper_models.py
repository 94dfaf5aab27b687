from dataclasses import replace

import numpy as np
import pytest

from nextstay.methods.models.search_affinity import SearchAffinity, amenity_vectors
from nextstay.methods.models.search_factors import SearchFactors, search_factor
from nextstay.methods.search.features import SEARCH_FEATURES, describe_searches
from nextstay.methods.search.models import SearchModels
from nextstay.methods.search.visit import Visit, affinity_terms, factor_terms, spread
from nextstay.settings import Settings
from tests.support.arrays import TODAY, make_context, make_hotels, make_members
from tests.support.searches import EUROPE, FRANCE, LYON, PARIS, ROME, europe

SETTINGS = Settings()
ALL = np.arange(6)


def visit(stays, *searches, hotel_count=6):
    """Searches are a place and how many days ago. Stays were booked 10, 20, ... days ago."""
    return Visit(make_members([stays], hotel_count, [(0, *search) for search in searches]), TODAY)


def test_search_factor_is_the_papers_formula():
    # surge × (aˣ - a⁻ˣ) / (aˣ + a⁻ˣ) × x / y
    assert search_factor(5, 0, 1, 1) == pytest.approx(5 * 1.5 / 2.5)
    assert search_factor(4, 1, 2, 3) == pytest.approx(4 * (2.25 - 1 / 2.25) / (2.25 + 1 / 2.25) * 2 / 3)
    assert search_factor(2, 2, 1, 2) == pytest.approx(2 * 0.21 / 2.21 / 2)
    assert search_factor(1, 3, 1, 1) == pytest.approx(0.1025 / 2.1025)


def test_model_1_gives_points_for_bookings_and_for_past_recent_and_todays_searches():
    # Two bookings of hotel 0, the last one 10 days ago. Three city searches and one for a hotel make y 3/2 and 1/2.
    ann = visit([0, 0], (PARIS, 30), (PARIS, 10), (LYON, 2), (3, 2), (ROME, 0), (ROME, 0), (FRANCE, 0))
    model = SearchFactors.fit(ann.last_night, europe(), SETTINGS)
    booked, paris = 5 * (15 / 17) * 2, 1 * (65 / 97) * 2 / 1.5
    lyon, hotel_3 = 2 * (5 / 13) / 1.5, 2 * (3 / 5) / 0.5
    points = spread(model.points(ann.last_night), model.places.of_hotel)
    assert points == pytest.approx([booked + paris, paris, paris, lyon + hotel_3, lyon, 0])

    # Her own row is all that the factorisation has to fit. Nobody has a y for destinations, so it is 1.
    france, rome = 4 * (21 / 221), 4 * (65 / 97) * 2 / 1.5
    expected = points + ([france] * 5 + [rome])
    assert np.add(*factor_terms(model, ann, ALL)) == pytest.approx(expected, abs=1e-4)
    listed = SearchModels.fit(ann.last_night, europe(), SETTINGS).model_1(ann, 3)
    assert (listed.hotel.tolist(), listed.score) == ([0, 5, 3], pytest.approx(expected[[0, 5, 3]], abs=1e-4))


def test_member_without_bookings_gets_the_mean_searches_per_booking():
    members = make_members([[0], [1, 2], [3], []], 6, [(0, PARIS, 20)] * 3 + [(1, LYON, 30)] * 2 + [(3, ROME, 1)])
    model = SearchFactors.fit(members, europe(), SETTINGS)
    assert model.points(members.take(np.array([3]))).value == pytest.approx([2 * (5 / 13) / np.mean([3, 1])])


def test_factorisation_equals_the_svd_of_the_matrix_with_places_spread_over_hotels():
    random = np.random.default_rng(0)
    context = make_context(40, city=np.arange(40) // 10)
    histories = [(10 * (member % 4) + random.integers(0, 10, 3)).tolist() for member in range(200)]
    members = make_members(histories, 40, [(member, 40 + member % 4, 1) for member in range(200)])
    model = SearchFactors.fit(members, context, Settings(search={"factors": 4}))

    matrix = np.array([spread(model.points(members.take(np.array([m]))), model.places.of_hotel) for m in range(200)])
    leading = np.linalg.svd(matrix / np.linalg.norm(matrix, axis=1, keepdims=True))[2][:4]
    np.testing.assert_allclose(model.score(members), matrix @ leading.T @ leading, atol=0.1)


@pytest.mark.parametrize(
    ("slots", "expected"),
    [(0, [0, 1, 2, 3, 4, 5, 6, 7]), (2, [0, 1, 2, 3, 4, 5, 10, 11]), (8, [0, 1, 2, 3, 4, 5, 10, 11])],
)
def test_model_1_gives_slots_to_under_booked_hotels_that_have_points(slots, expected):
    # Hotels 0-11 are in the searched city, and only 0-9 have ever been booked.
    context = make_context(24, city=np.arange(24) // 12)
    members = make_members([[hotel] for hotel in range(10)], 24)
    models = SearchModels.fit(members, context, Settings(search={"promoted_slots": slots}))
    assert models.model_1(visit([], (24, 0), hotel_count=24), 8).hotel.tolist() == expected


@pytest.fixture
def models():
    amenities = [[1, 0], [1, 1], [0, 1], [1, 0], [0, 1], [1, 1]]
    return SearchModels.fit(make_members([[0, 0, 1], [3, 5]], 6), europe(amenities=amenities), SETTINGS)


def test_model_2_is_the_papers_sum(models):
    ann = visit([0, 1], (4, 3), (4, 1), (PARIS, 1), (EUROPE, 0), (FRANCE, 0), (LYON, 0), (3, 0))
    popularity = np.array([2, 1, 0, 1, 0, 1]) / 5
    cosine = np.array([2, 3 / 2**0.5, 1, 2, 1, 3 / 2**0.5]) / 5**0.5  # Her mean hotel is (1, ½).
    past = np.array([0, 0, 0, 0, 1 / 4 + 1 / 2, 0])
    today = np.array([0.03, 0.03, 0.03, 0.10, 0.06, 0.01])
    expected = popularity + 2 * cosine + 3 * past + 4 * today
    assert np.sum(affinity_terms(models.affinity, ann, ALL), axis=0) == pytest.approx(expected)

    in_lyon = models.model_2(ann, 8)
    assert in_lyon.hotel.tolist() == [4, 3]
    assert in_lyon.score == pytest.approx(expected[[4, 3]])


@pytest.mark.parametrize(
    ("searches", "lifted"),
    [([(ROME, 5), (2, 3), (LYON, 1)], [3, 4]), ([(4, 1)], [3, 4]), ([(LYON, 10)], []), ([(2, 40)], [])],
    ids=["last place", "a hotel's city", "booked since", "long ago"],
)
def test_model_2_at_night_puts_the_place_last_searched_for_first(models, searches, lifted):
    ann = visit([0], *searches)
    scores, paper = models.affinity.score(ann.member)[0], np.sum(affinity_terms(models.affinity, ann, ALL), axis=0)
    assert np.flatnonzero(~np.isclose(scores, paper)).tolist() == lifted
    assert sorted(np.argsort(-scores)[: len(lifted)]) == lifted


def test_amenity_gaps_are_filled_and_scaled_as_in_the_paper():
    columns = {
        "golf_distance": [np.nan, np.nan, 10, 40, 20],  # Hotel 0 lists golf, and hotel 1 does not.
        "rooms": [100, 300, np.nan, 200, 100],
        "sauna": [1, np.nan, 0, 0, 1],
        "stables": [1, np.nan, np.nan, np.nan, 0],
    }
    columns = {name: np.array(values) for name, values in columns.items()}
    listed = [[1, 0], [0, 1], [0, 1], [0, 1], [0, 0]]
    hotels = make_hotels(5, np.column_stack([listed, *np.nan_to_num(list(columns.values()))]))
    hotels = replace(hotels, amenity_names=("golf", "pool", *columns), amenity_columns=columns)
    assert amenity_vectors(hotels, 32).T.tolist() == [
        [1, 0, 0, 0, 0],  # golf
        [0, 1, 1, 1, 0],  # pool
        [0, 0, 0, 0, 1],  # no list
        [0, 1, 0.25, 1, 0.5],  # golf_distance
        [0, 1, 0, 0.5, 0],  # rooms
        [1, 0, 0, 0, 1],  # sauna
        [0, 1, 0, 0, 0],  # sauna unknown
    ]
    assert amenity_vectors(hotels, 2).T.tolist() == [[0, 1, 1, 1, 0], [1, 0, 0, 0, 1]]


def test_members_keep_their_own_searches_and_an_earlier_day_sees_no_later_one():
    members = make_members([[0], [], [1]], 6, [(0, PARIS, 9), (0, LYON, 2), (2, ROME, 5)])
    searches = members.take(np.array([2, 1, 0, 2])).before(TODAY - 2).searches
    assert list(zip(searches.member, searches.place, strict=True)) == [(0, ROME), (2, PARIS), (3, ROME)]


def test_ranker_is_told_of_searches_that_no_booking_has_followed():
    members = make_members([[5], []], 6, [(0, 0, 12), (0, 3, 4), (0, FRANCE, 1), (1, PARIS, 1)])
    rows = describe_searches(members, np.array([0, 0, 0, 1, 1]), np.array([0, 3, 4, 2, 3]), europe().places, TODAY)
    weights = dict(zip(SEARCH_FEATURES, np.expm1(rows.T), strict=True))
    assert weights["viewed_lately"] == pytest.approx([0, 2, 0, 0, 0])
    assert weights["place_searched"] == pytest.approx([1, 1, 1, 4, 0])
    assert (weights["neighbour_viewed"] > 0).tolist() == [False, True, True, False, False]


def test_a_row_of_either_model_is_the_same_alone_and_in_a_block():
    random = np.random.default_rng(1)
    searches = zip(random.integers(0, 30, 90), random.integers(0, 12, 90), random.integers(1, 30, 90), strict=True)
    members = make_members([random.integers(0, 6, n % 3).tolist() for n in range(30)], 6, searches)
    for kind in (SearchFactors, SearchAffinity):
        model = kind.fit(members, europe(amenities=random.integers(0, 2, (6, 3))), SETTINGS)
        alone = [model.score(members.take(np.array([row])))[0] for row in range(30)]
        np.testing.assert_allclose(model.score(members), alone, rtol=1e-4, atol=1e-5)
