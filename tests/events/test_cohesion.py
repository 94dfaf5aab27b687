import itertools

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from nextstay.methods.events.cohesion import choose_events
from nextstay.methods.events.similarity import Similarity, nearest
from nextstay.methods.models.context.events import Events
from nextstay.methods.models.data import starts_of, unit_rows


def random_events(rng, count, venue_count=4, performer_count=6):
    """Few venues and performers, so that ties are common. Also Eq. 5.2, written out."""
    cast = rng.random((count, performer_count)) < 0.2
    venue = rng.integers(venue_count, size=count)
    events = Events(np.zeros(count, int), venue, csr_matrix(cast, dtype=np.float32), csr_matrix((venue_count, 1)))
    venues, performers = (unit_rows(rng.standard_normal((size, 4))) for size in (venue_count, performer_count))

    def alike(a, b):
        of_venues = float(venues[venue[a]] @ venues[venue[b]])
        if not (cast[a].any() and cast[b].any()):
            return of_venues
        one, other = performers[cast[a]].mean(axis=0), performers[cast[b]].mean(axis=0)
        return 0.3 * of_venues + 0.7 * float(one @ other / np.linalg.norm(one) / np.linalg.norm(other))

    table = np.array([[alike(a, b) for b in range(count)] for a in range(count)])
    return venue, Similarity.of(events, venues, performers, 0.3), table


def choose(members, similarity, venue, budget):
    stays = [options for member in members for options in member]
    starts = (starts_of([len(group) for group in groups]) for groups in (members, stays))
    return choose_events(*starts, np.concatenate(stays).astype(np.int32), similarity, venue, budget)


def cohesion(table, events):
    return sum(table[a, b] for a, b in itertools.combinations(events, 2))


def test_similarity_is_the_weighted_cosines_or_the_venue_alone():
    _, similarity, table = random_events(np.random.default_rng(0), 30)
    assert (similarity.vectors * similarity.signs) @ similarity.vectors.T == pytest.approx(table, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_the_choice_equals_brute_force_with_ties_to_the_biggest_venue_then_the_first_id(seed):
    rng = np.random.default_rng(seed)
    venue, similarity, table = random_events(rng, 14)
    members = [
        [rng.choice(14, rng.integers(1, 5), replace=False) for _ in range(rng.integers(1, 7))] for _ in range(60)
    ]
    expected = []
    for stays in members:
        ways = list(itertools.product(*(sorted(options, key=lambda e: (venue[e], e)) for options in stays)))
        sums = np.array([cohesion(table, way) for way in ways])
        expected += ways[np.argmax(sums > sums.max() - 1e-5)]
    chosen, is_exact = choose(members, similarity, venue, 10**6)
    assert chosen.tolist() == expected
    assert is_exact.all()


def test_past_the_budget_the_best_found_is_kept_and_marked():
    rng = np.random.default_rng(1)
    venue, similarity, table = random_events(rng, 60, 30, 12)
    stays = [rng.choice(60, 6, replace=False) for _ in range(12)]
    results = [choose([stays], similarity, venue, budget) for budget in (0, 20, 10**8)]
    assert [is_exact.all() for _, is_exact in results] == [False, False, True]
    greedy, cut_short, best = (cohesion(table, chosen) for chosen, _ in results)
    assert cohesion(table, [options[0] for options in stays]) < greedy <= cut_short <= best


def test_a_member_with_500_stays_among_50_events_a_night_gets_the_performer_they_follow():
    rng = np.random.default_rng(2)
    count = 500 * 50
    performer = rng.integers(1, 2000, count)
    followed = np.arange(500) * 50 + rng.integers(50, size=500)
    performer[followed] = 0
    cast = csr_matrix((np.ones(count), (np.arange(count), performer)))
    events = Events(np.zeros(count, int), np.arange(count) % 50, cast, csr_matrix((50, 1)))
    similarity = Similarity.of(events, np.zeros((50, 32)), np.zeros((2000, 32)), 0.3)
    chosen, is_exact = choose([list(np.arange(count).reshape(500, 50))], similarity, events.venue, 5000)
    assert chosen.tolist() == followed.tolist()
    assert not is_exact.any()


def test_neighbours_are_the_nearest_others_that_have_a_vector():
    thing, rank, neighbour, cosine = nearest(np.array([[1, 0], [0, 0], [0.6, 0.8], [0, 1]], np.float32), 5)
    assert list(zip(thing, rank, neighbour, strict=True)) == [
        (0, 1, 2),
        (0, 2, 3),
        (2, 1, 3),
        (2, 2, 0),
        (3, 1, 2),
        (3, 2, 0),
    ]
    assert cosine == pytest.approx([0.6, 0, 0.8, 0.6, 0.8, 0])
