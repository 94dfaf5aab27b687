from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from nextstay.methods.models.context.events import Events
from nextstay.methods.models.mfev import EventTastes, MFev
from nextstay.settings import Settings
from tests.support.arrays import TODAY, make_context, make_members

# Performers 0 and 1 share their fans, and so do 2 and 3. Past events 0-11 are three of each performer, at venue 0.
# Then each has a coming event at a venue of its own (1-4), and performer 0 has one past the horizon at venue 5.
PERFORMER = [*np.repeat(range(4), 3), 0, 1, 2, 3, 0]
EVENTS = Events(
    day=TODAY + np.array([-50] * 12 + [10, 10, 10, 10, 91]),
    venue=np.array([0] * 12 + [1, 2, 3, 4, 5]),
    performers=csr_matrix(np.eye(4, dtype=np.float32)[PERFORMER]),
    venue_hotels=csr_matrix(np.repeat(np.eye(6), 2, axis=1)),  # Venue v reaches the hotels 2v and 2v + 1.
)
CONTEXT = replace(make_context(12), events=EVENTS)


def fans(*links):
    return make_members(
        [[0] * len(events) for events in links], 12, event=[event for events in links for event in events]
    )


@pytest.fixture(scope="module")
def model():
    crowd = fans(*[[0, 1, 3, 4], [6, 7, 9, 10]] * 30, *[[-1]] * 40)
    hotel = np.concatenate([crowd.hotel[:-40], np.tile([3, 5], 20).astype(np.int32)])
    return MFev.fit(replace(crowd, hotel=hotel), CONTEXT, Settings(events={"package_count": 2, "factors": 2}))


def test_a_fan_likes_their_performer_most_then_one_with_the_same_fans(model):
    (scores,) = model.events.score(fans([0, 1, 2]))
    assert scores[2] == scores[3] > scores[4] == scores[5] > scores[6:10].max()
    assert not scores[[0, 1, 10, 11]].any()  # Nothing is on there within the horizon.


def test_tastes_need_three_different_events(model):
    assert not model.events.score(fans([0, 1], [0, 0, 1, -1], [])).any()


def test_an_event_that_the_member_has_a_stay_for_is_not_offered(model):
    (scores,) = model.events.score(fans([0, 1, 12]))
    assert scores[2] == 0 < scores[4]


def test_without_factors_a_taste_is_half_the_mean_of_what_events_share():
    (scores,) = EventTastes.fit(fans(), CONTEXT, Settings()).score(fans([0, 1, 3]))
    assert scores[[2, 4, 6]] == pytest.approx([0.5 * 0.7 * 2 / 3, 0.5 * 0.7 / 3, 0])


def test_an_earlier_context_offers_the_events_of_its_own_horizon():
    scores = EventTastes.fit(fans(), CONTEXT.before(TODAY - 100), Settings()).score(fans([0, 1, 3]))
    assert np.flatnonzero(scores).tolist() == [0, 1]


def test_mfev_opens_with_the_best_hotel_of_each_best_event_and_goes_on_as_bpr(model):
    members = fans([0, 1, 2], [0])
    (fan, other), (fan_by_bpr, other_by_bpr) = model.score(members), model.hotels.score(members)
    leaders = [2 + fan_by_bpr[2:4].argmax(), 4 + fan_by_bpr[4:6].argmax()]
    assert np.argsort(-fan)[:2].tolist() == leaders
    assert np.array_equal(np.delete(fan, leaders), np.delete(fan_by_bpr, leaders))
    assert np.array_equal(other, other_by_bpr)
