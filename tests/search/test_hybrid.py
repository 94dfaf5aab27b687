import numpy as np
import pytest
from scipy.special import softmax

from nextstay.backtest.searches import replay
from nextstay.methods.models.data import DAY_SECONDS
from nextstay.methods.search.hybrid import STARTING_WEIGHTS, Hybrid
from nextstay.methods.search.learning import Bookings, fit_weights, learn_hybrid
from nextstay.methods.search.models import SearchModels
from nextstay.methods.search.visit import Visit
from nextstay.settings import Settings
from tests.support.arrays import TODAY, make_context, make_members

START = np.array(list(STARTING_WEIGHTS.values()))
NOON = TODAY * DAY_SECONDS + DAY_SECONDS // 2
MINUTE = 1 / 1440
HOTELS = 400
CONTEXT = make_context(HOTELS, city=np.arange(HOTELS) // 20)  # City n is place 400 + n.


def learn(booked, searches):
    """Member n searched, and booked ``booked[n]`` at noon yesterday. Searches are in minutes before that."""
    rows = [(member, place, 1 + minutes * MINUTE) for member, place, minutes in searches]
    members = make_members([[hotel] for hotel in booked], HOTELS, rows, booked_day=[TODAY - 1] * len(booked))
    bookings = Bookings(members, np.array(booked), np.full(len(booked), NOON - DAY_SECONDS))
    return learn_hybrid(members, bookings, CONTEXT, Settings())[0]


def test_weights_that_made_the_choices_are_found_again():
    random = np.random.default_rng(0)
    true = random.normal(0, 0.5, len(START))
    choices = [random.normal(size=(random.integers(2, 12), len(START))) for _ in range(4000)]
    examples = [(terms, random.choice(len(terms), p=softmax(terms @ true))) for terms in choices]
    np.testing.assert_allclose(fit_weights(examples), true, atol=0.12)


@pytest.mark.parametrize("chosen", [0, 1], ids=["first", "last"])
def test_hybrid_learns_which_of_the_viewed_hotels_is_booked(chosen):
    views = [(2 * member, 2 * member + 1) for member in range(150)]
    searches = [(member, pair[n], 9 - 4 * n) for member, pair in enumerate(views) for n in (0, 1)]
    hybrid = learn([pair[chosen] for pair in views], searches)
    stranger = make_members([[]], HOTELS, [(0, 390, 4 * MINUTE), (0, 385, 0)])
    assert hybrid.rank(Visit(stranger, TODAY), 8).hotel[0] == (390, 385)[chosen]


def test_neither_a_booking_nor_a_search_from_its_moment_on_gives_it_away():
    # Every hotel is booked once at most, so to have been booked or viewed says nothing about the next booking.
    booked = np.random.default_rng(0).permutation(HOTELS)[:200].tolist()
    before = [(member, HOTELS + hotel // 20, 5) for member, hotel in enumerate(booked)]
    after = [(member, hotel, minutes) for member, hotel in enumerate(booked) for minutes in (0, -3)]
    weights = dict(zip(STARTING_WEIGHTS, learn(booked, before + after).weights[1], strict=True))
    assert weights["popularity"] < 0
    assert weights["viewed"] == STARTING_WEIGHTS["viewed"]


def test_replay_counts_hits_ranks_and_successes_from_earlier_searches_only():
    models = SearchModels.fit(make_members([[3, 3, 2]], HOTELS), CONTEXT, Settings())
    # The hotel that is booked at noon today, and the searches in days before that.
    story = [
        (15, [(15, 2 * MINUTE), (16, MINUTE)]),  # Second in the last list.
        (41, [(HOTELS + 2, 16), (HOTELS + 5, 1)]),  # Shown 16 days earlier, and not since.
        (41, [(HOTELS + 2, 18), (HOTELS + 5, 1)]),  # Shown too long ago.
        (99, [(99, 0)]),  # Viewed in the very second of the booking.
    ]
    searches = [(member, *search) for member, (_, own) in enumerate(story) for search in own]
    bookings = Bookings(make_members([[]] * 4, HOTELS, searches), np.array([h for h, _ in story]), np.full(4, NOON))

    def measure(method, group, first_day=TODAY - 30):
        rows = replay(Hybrid(models, np.array([START, START])), bookings, first_day)["accuracy"]
        (row,) = [row for row in rows if (row["method"], row["group"]) == (method, group)]
        return row["bookings"], row["hit@8"], row["mrr"], row["success"]

    assert measure("last_viewed", "all") == (4, 1 / 4, 0.5 / 4, 2 / 4)
    assert measure("last_viewed", "after a search") == pytest.approx((3, 1 / 3, 0.5 / 3, 2 / 3))
    assert measure("popular_in_city", "all") == (4, 0, 0, 1 / 4)
    assert measure("last_viewed", "all", first_day=TODAY - 10) == (4, 1 / 4, 0.5 / 4, 1 / 4)
