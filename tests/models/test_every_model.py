"""What every model in the registry must do."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from nextstay.methods.models.registry import MODELS, SEARCH_SPACE
from nextstay.settings import Settings
from tests.support.arrays import make_context, make_members
from tests.support.planted import HOTELS, group_of, planted_context, planted_members

SETTINGS = Settings()
BASELINES = {"recent_popular", "own_history", "trend"}
POPULARITY = BASELINES | {"most_popular", "home", "search_affinity"}
LEAST_HOTELS = {"event_tastes": SETTINGS.events.min_linked_events}  # Below which a model has no opinion.


@pytest.fixture(scope="module", params=MODELS)
def kind(request):
    return MODELS[request.param]


@pytest.fixture(scope="module")
def model(kind):
    return kind.fit(planted_members(), planted_context(), SETTINGS)


@pytest.fixture(scope="module")
def strangers():
    return planted_members(40, seed=1)


def checked_scores(model, members):
    scores = model.score(members)
    assert scores.shape == (len(members), members.hotel_count)
    assert scores.dtype == np.float32
    assert np.isfinite(scores).all()
    return scores


def test_nothing_is_lacking_when_every_input_is_there(kind):
    assert kind.missing_input(planted_context()) is None


def test_members_never_trained_on_get_new_hotels_of_their_own_group(model, strangers):
    strangers = strangers.take(np.flatnonzero(strangers.matrix.getnnz(axis=1) >= LEAST_HOTELS.get(model.name, 1)))
    scores = checked_scores(model, strangers)
    scores[strangers.matrix.nonzero()] = -np.inf
    share_in_group = np.mean(group_of(scores.argmax(axis=1)) == strangers.country)
    assert share_in_group < 0.5 if model.name in BASELINES else share_in_group >= 0.9


def test_past_hotels_are_not_hidden(model):
    scores = checked_scores(model, make_members([[0, 4, 8]], HOTELS, country=[0], event=[0, 4, 8]))[0]
    assert scores[[0, 4, 8]].max() > scores.min()


def test_member_without_stays_gets_popular_hotels_or_no_opinion(model):
    scores = checked_scores(model, make_members([[], [1], []], HOTELS))
    np.testing.assert_array_equal(scores[0], scores[2])
    assert (np.ptp(scores[0]) > 0) == (model.name in POPULARITY)


def test_nobody_can_be_scored(model):
    checked_scores(model, make_members([], HOTELS))


def test_scores_of_single_pairs_equal_the_whole_table(model, strangers):
    member, hotel = np.nonzero(np.random.default_rng(0).random((len(strangers), HOTELS)) < 0.3)
    found = model.rate(strangers).at(member, hotel, HOTELS)
    np.testing.assert_allclose(found, model.score(strangers)[member, hotel], rtol=1e-4, atol=1e-5)


def test_a_row_does_not_depend_on_who_else_is_scored(model, strangers):
    rows = np.array([7, 3, 7, *range(len(strangers))])
    alone = np.vstack([model.score(strangers.take(np.array([row]))) for row in rows])
    np.testing.assert_allclose(model.score(strangers.take(rows)), alone, rtol=1e-3, atol=1e-4)


def test_scores_are_the_callers_to_change(model, strangers):
    first = model.score(strangers)
    expected = first.copy()
    first[:] = -1
    np.testing.assert_array_equal(model.score(strangers), expected)


def test_stored_model_scores_the_same(kind, model, strangers):
    np.testing.assert_array_equal(kind.from_bytes(model.to_bytes()).score(strangers), model.score(strangers))


def test_training_again_gives_the_same_model_and_leaves_the_members_alone(kind, model, strangers):
    members = planted_members()
    again = kind.fit(members, planted_context(), SETTINGS)
    np.testing.assert_array_equal(again.score(strangers), model.score(strangers))
    again.score(members)
    np.testing.assert_array_equal(members.hotel, planted_members().hotel)
    assert (members.matrix != planted_members().matrix).nnz == 0


@pytest.mark.parametrize(
    ("histories", "hotel_count"),
    [([], 5), ([[], []], 5), ([[2]], 5), ([[0], [0, 0]], 1), ([[0, 1, 2]] * 3, 3), ([[], [4, 1], []], 5)],
    ids=["no members", "no stays", "one stay", "one hotel", "everyone everywhere", "one member with stays"],
)
def test_training_survives_tiny_data(kind, histories, hotel_count):
    model = kind.fit(make_members(histories, hotel_count), planted_context(hotel_count), SETTINGS)
    checked_scores(kind.from_bytes(model.to_bytes()), make_members([[], [0], [hotel_count - 1, 0]], hotel_count))


def test_bookings_alone_are_enough_or_the_model_says_what_it_lacks(kind):
    context = make_context(HOTELS)
    if not kind.missing_input(context):
        members = planted_members()
        members = replace(members, event=np.full_like(members.event, -1))
        checked_scores(kind.fit(members, context, SETTINGS), members)


def test_a_large_catalogue_and_an_agency_need_nothing_of_hotels_by_hotels(kind):
    count = 60_000
    histories = [np.random.default_rng(0).integers(0, count, 20_000).tolist(), [1, 2], [2, count - 1]]
    members = make_members(histories, count, booked_day=np.arange(20_004) // 10 + 17_000)
    model = kind.fit(members, planted_context(count), SETTINGS)
    assert len(model.to_bytes()) < 1000 * count
    checked_scores(model, members)


@pytest.mark.parametrize("name", SEARCH_SPACE)
def test_search_space_holds_valid_settings_and_the_defaults(name):
    space = SEARCH_SPACE[name]
    tried = [Settings(models={name: dict(zip(space, values, strict=True))}) for values in product(*space.values())]
    assert name in MODELS
    assert SETTINGS.stored() in [settings.stored() for settings in tried]
