"""Knni, Knnu and EASE against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix
from sklearn.linear_model import Ridge

from nextstay.methods.models.histories import MAX_STAYS, latest_stays
from nextstay.methods.models.item_weights import Ease, KnnItems
from nextstay.methods.models.knn_members import KnnMembers
from nextstay.methods.models.links import strongest
from nextstay.settings import Settings
from tests.support.arrays import make_context, make_members

HOTELS = 14


def random_members(seed, count=60):
    """Hotels 0 and 13 are never booked."""
    random = np.random.default_rng(seed)
    return make_members([random.integers(1, 13, random.integers(0, 5)).tolist() for _ in range(count)], HOTELS)


def fit(kind, members, **config):
    return kind.fit(members, make_context(members.hotel_count), Settings(models={kind.name: config}))


def damped(members):
    return np.log2(1 + members.matrix.toarray())


@pytest.mark.parametrize("seed", range(3))
def test_item_neighbours_sum_shrunk_cosines(seed):
    members = random_members(seed)
    stays = damped(members)
    guests = (stays**2).sum(axis=0) + 2
    expected = stays @ (stays.T @ stays / np.sqrt(np.outer(guests, guests)))
    assert_allclose(fit(KnnItems, members, shrinkage=2).score(members), expected, rtol=1e-5)


def test_a_hotel_keeps_only_its_nearest_neighbours():
    model = fit(KnnItems, make_members([[0, 1], [0, 1], [0, 2]], 3), neighbours=2, shrinkage=0)
    assert_allclose(model.score(make_members([[0]], 3))[0], [1, 2 / 6**0.5, 0], rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_member_neighbours_equal_a_comparison_of_all_pairs(seed):
    members, asked = random_members(seed), random_members(seed + 10)
    theirs, ours = np.sign(damped(members)), np.sign(damped(asked))
    shared = ours @ theirs.T
    jaccard = shared / np.maximum(ours.sum(axis=1)[:, None] + theirs.sum(axis=1) - shared, 1)
    expected = jaccard @ theirs / np.maximum(jaccard.sum(axis=1, keepdims=True), 1e-9)
    assert_allclose(fit(KnnMembers, members, neighbours=1000).score(asked), expected, atol=1e-5)


def test_members_with_the_same_hotels_take_one_place_among_the_neighbours():
    members = make_members([[0]] * 500 + [[0, 1], [1, 0, 0], [0, 2, 3]], 4)
    model = fit(KnnMembers, members, neighbours=2)
    assert model.histories.shape[0] == 3
    assert_allclose(model.score(make_members([[0]], 4))[0], [1, 1 / 501, 0, 0], rtol=1e-6)


def test_ease_is_a_ridge_regression_of_each_hotel_on_the_others():
    members = random_members(0)
    stays = damped(members)
    scores = fit(Ease, members, regularisation=3).score(members)
    for hotel in range(HOTELS):
        others = np.delete(stays, hotel, axis=1)
        expected = Ridge(3, fit_intercept=False).fit(others, stays[:, hotel]).predict(others)
        assert_allclose(scores[:, hotel], expected, atol=1e-5)


def test_ease_keeps_the_largest_weights():
    full, pruned = (fit(Ease, random_members(0), neighbours=count).weights.toarray() for count in (HOTELS, 3))
    assert_allclose(np.abs(pruned).sum(axis=1), np.sort(np.abs(full))[:, -3:].sum(axis=1), rtol=1e-5)


def test_ease_models_only_the_most_booked_hotels():
    model = fit(Ease, make_members([[1, 3], [1, 3], [0, 1], [2, 3]], 4), max_hotels=2)
    assert np.transpose(model.weights.nonzero()).tolist() == [[1, 3], [3, 1]]


def test_an_agency_counts_with_its_latest_stays_only():
    members = latest_stays(make_members([[0], [1] * 7 + [2] * MAX_STAYS, []], 3))
    assert members.matrix.toarray().tolist() == [[1, 0, 0], [0, 0, MAX_STAYS], [0, 0, 0]]


def test_strongest_links_are_each_row_s_largest_and_ties_go_to_the_lower_column():
    rng = np.random.default_rng(0)
    dense = rng.integers(1, 9, (30, 40)) * (rng.random((30, 40)) < np.linspace(0, 1, 30)[:, None])
    wanted = np.zeros_like(dense)
    for row, columns in enumerate(np.argsort(-dense, axis=1, kind="stable")[:, :4]):
        wanted[row, columns] = dense[row, columns]
    assert (strongest(csr_matrix(dense.astype(float)), 4).toarray() == wanted).all()
