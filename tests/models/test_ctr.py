"""What reviews add to the factor models."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nextstay.methods.models.context.reviews import Reviews
from nextstay.methods.models.ctr import CTR, CTRk, CTRkPlus
from nextstay.settings import Settings
from tests.support.arrays import TODAY, make_members
from tests.support.planted import GROUPS, HOTELS, group_of, planted_context, planted_members

KINDS = [CTR, CTRk, CTRkPlus]
NEW = HOTELS  # Never booked, and in group 0.


def reviews_of(*rows):
    hotel, polarity, topics = map(np.array, zip(*rows, strict=True))
    return Reviews(hotel, np.full(len(rows), TODAY - 5), polarity, topics.astype(np.float32))


def first_of_group_scores(kind, context, **config):
    """The scores of a member of group 0, and of one of group 1."""
    count = len(context.hotels)
    model = kind.fit(replace(planted_members(), hotel_count=count), context, Settings(models={kind.name: config}))
    return model.score(make_members([[0, 4], [1, 5]], count))


def test_emphasis_is_the_shrunk_difference_from_the_average_text():
    reviews = reviews_of((0, 1, [3, 0]), (1, 1, [0, 3]), (0, -1, [1, 0]), (1, -1, [0, 1]))
    assert_allclose(reviews.emphasis(3, by_polarity=False), [[0.4, -0.4], [-0.4, 0.4], [0, 0]])
    assert_allclose(reviews.emphasis(3, by_polarity=True), [[0.2, -0.2], [-0.2, 0.2], [0, 0]])


@pytest.mark.parametrize("kind", KINDS)
def test_skipped_until_there_is_a_review(kind):
    context = replace(planted_context(), reviews=reviews_of((0, 1, [1, 0])))
    assert kind.missing_input(context) is None
    assert kind.missing_input(context.before(TODAY - 5)) == "reviews"
    assert kind.missing_input(replace(context, reviews=None)) == "reviews"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("polarity", [1, 0], ids=["reviews", "description"])
def test_hotel_with_texts_but_no_bookings_is_recommended_to_those_who_like_its_topics(kind, polarity):
    context = planted_context(HOTELS + 1)
    context.reviews.polarity[NEW] = polarity
    fan, other = first_of_group_scores(kind, context)
    assert fan[NEW] > fan[group_of(range(HOTELS + 1)) != 0].max()
    assert other[NEW] < other[group_of(range(HOTELS + 1)) == 1].min()


@pytest.mark.parametrize("kind", KINDS)
def test_hotel_without_reviews_is_still_recommended(kind):
    context = planted_context()
    context.reviews.topics[8] = 0
    fan, _ = first_of_group_scores(kind, context)
    assert fan[8] > fan[group_of(range(HOTELS)) != 0].max()


def test_only_ctrk_plus_holds_criticism_of_a_liked_topic_against_a_hotel():
    topic = 9 * np.eye(GROUPS)
    rows = [(hotel, 1, topic[hotel % GROUPS]) for hotel in range(HOTELS)]
    rows += [(NEW, 1, topic[0]), (NEW + 1, -1, topic[0]), (NEW + 2, -1, topic[1])]
    context = replace(planted_context(HOTELS + 3), reviews=reviews_of(*rows))
    blind, aware = (first_of_group_scores(kind, context)[0] for kind in (CTRk, CTRkPlus))
    assert blind[NEW] == pytest.approx(blind[NEW + 1])
    assert aware[NEW] > 0 > aware[NEW + 1]


@pytest.mark.parametrize("kind", KINDS)
def test_there_is_a_factor_for_each_topic(kind):
    fan, _ = first_of_group_scores(kind, planted_context(), factors=1)
    assert set(group_of(np.argsort(-fan)[:10])) == {0}
