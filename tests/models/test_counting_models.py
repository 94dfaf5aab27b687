"""Popularity and content, on cases worked by hand."""

import numpy as np
from numpy.testing import assert_allclose

from nextstay.methods.models.content import TIE_BREAK, Content
from nextstay.methods.models.popular import MostPopular, OwnHistory, RecentPopular
from nextstay.settings import Settings
from tests.support.arrays import TODAY, make_context, make_members


def test_a_booking_counts_half_after_each_half_life():
    members = make_members([[0], [0], [1]], 3, booked_day=[TODAY - 30, TODAY - 30, TODAY - 10])
    model = RecentPopular.fit(members, make_context(3), Settings(models={"recent_popular": {"half_life_days": 10}}))
    assert_allclose(model.score(members)[0], [1 / 3, 2 / 3, 0])


def test_own_hotels_come_first_by_stays_and_then_by_popularity():
    model = OwnHistory.fit(make_members([[4]] * 9 + [[2]] * 3 + [[3]], 5), make_context(5), Settings())
    scores = model.score(make_members([[0, 0, 1, 2]], 5))[0]
    assert np.argsort(-scores).tolist() == [0, 2, 1, 4, 3]


def test_profile_backs_off_to_gender_then_country_then_everyone():
    traits = {"country": [7, 7, 7, 8], "gender": [1, 1, 2, 1], "age_band": [3, 4, 3, 3]}
    members = make_members([[0], [1], [2], [3]], 4, booked_day=[TODAY] * 4, **traits)
    model = MostPopular.fit(members, make_context(4), Settings(models={"most_popular": {"smoothing": 1}}))
    asked = make_members([[]] * 4, 4, country=[9, 7, 7, 7], gender=[1, -1, 1, 1], age_band=[3, 3, 6, 3])

    everyone = np.full(4, 1 / 4)
    country = (np.array([1, 1, 1, 0]) + everyone) / 4
    gender = (np.array([1, 1, 0, 0]) + country) / 3
    age = (np.array([1, 0, 0, 0]) + gender) / 2
    assert_allclose(model.score(asked), [everyone, country, gender, age], rtol=1e-6)


def test_content_is_the_cosine_of_tf_idf_vectors():
    random = np.random.default_rng(0)
    city, amenities = random.integers(0, 12, 60), random.random((60, 5)) < [0.05, 0.1, 0.3, 0.6, 1]
    context = make_context(60, city=city, amenities=amenities * np.array([1, 1, 250, 1, 1]))
    members = make_members([[3, 3, 9], [40]], 60)

    terms = np.hstack([city[:, None] == np.unique(city), amenities])
    vectors = terms * np.log(60 / terms.sum(axis=0))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    profiles = members.matrix @ vectors
    expected = profiles @ vectors.T / np.linalg.norm(profiles, axis=1, keepdims=True)
    assert_allclose(Content.fit(make_members([], 60), context, Settings()).score(members), expected, atol=1e-6)


def test_popularity_orders_only_hotels_that_are_alike():
    context = make_context(4, brand=[0, 0, 0, 1])
    model = Content.fit(make_members([[2], [3], [3]], 4), context, Settings())
    assert_allclose(model.score(make_members([[0]], 4))[0], [1, 1, 1 + TIE_BREAK / 2, TIE_BREAK], rtol=1e-6)


def test_content_is_skipped_when_nothing_tells_hotels_apart():
    assert Content.missing_input(make_context(3, country=[0, 0, 0])) == "hotel attributes"
    assert Content.missing_input(make_context(3, stars=[3, np.nan, 4])) is None
