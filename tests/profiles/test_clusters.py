import numpy as np

from nextstay.methods.models.local import EVERYONE, cluster_trips
from nextstay.settings import Settings
from nextstay.steps.clusters import keep_ids


def clusters(rows, **settings):
    return cluster_trips(*np.array(rows).T, Settings(clusters={"min_bookings": 100, **settings})).tolist()


def test_countries_that_travel_alike_share_a_cluster_whatever_their_size():
    # Country, trip, stays.
    rows = [(0, 7, 900), (0, 8, 100), (1, 7, 17), (1, 8, 3), (2, 8, 500), (3, 8, 40), (3, 7, 2)]
    first, second, third, fourth = clusters(rows, count=2)
    assert first == second != third == fourth
    assert EVERYONE not in (first, third)


def test_cluster_too_small_to_learn_from_uses_the_models_of_everyone():
    assert [cluster == EVERYONE for cluster in clusters([(0, 1, 500), (1, 2, 500), (2, 3, 99)])] == [False, False, True]


def test_there_are_never_more_clusters_than_the_data_bears():
    assert clusters([(0, 1, 90), (1, 2, 90)]) == [EVERYONE, EVERYONE]
    assert clusters([(0, 1, 5000), (1, 1, 5000)]) == [EVERYONE, EVERYONE]


def test_clusters_keep_their_ids_and_a_new_one_reuses_none():
    previous = {"FR": 4, "BE": 4, "US": 2, "CA": 2, "JP": 9}
    found = {"FR": 1, "BE": 2, "US": 3, "CA": 3, "JP": EVERYONE}
    weight = {"FR": 100, "BE": 10, "US": 50, "CA": 5, "JP": 1}
    assert keep_ids(found, previous, weight) == {"FR": 4, "BE": 10, "US": 2, "CA": 2, "JP": EVERYONE}
