import numpy as np

from nextstay.methods.models.likeness import Likeness
from nextstay.settings import Settings
from tests.support.arrays import make_context, make_members


def test_scores_equal_cosines_from_a_full_decomposition():
    random = np.random.default_rng(0)
    members = make_members([random.choice(12, 3, replace=False).tolist() for _ in range(60)], 12)
    settings = Settings(models={"likeness": {"factors": 4, "popularity_weight": 0}})
    sets = members.matrix.toarray()
    _, strengths, directions = np.linalg.svd(sets / np.sqrt(3) / np.sqrt(sets.sum(axis=0) + 3))
    vectors = directions[:4].T * strengths[:4]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    scores = Likeness.fit(members, make_context(12), settings).score(make_members([[5]], 12))

    np.testing.assert_allclose(scores[0], vectors @ vectors[5], atol=1e-3)


def test_hotels_that_share_no_guest_are_alike_through_a_third():
    members = make_members([[0, 1], [1, 2], [3, 4], [4, 5]] * 2 + [[5]] * 9, 6)
    model = Likeness.fit(members, make_context(6), Settings(models={"likeness": {"factors": 2}}))
    [scores] = model.score(make_members([[0]], 6))
    assert scores[2] > scores[3:].max()
