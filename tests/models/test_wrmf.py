"""Alternating least squares against the normal equations and against `implicit`."""

import numpy as np
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from numpy.testing import assert_allclose
from scipy.sparse import random_array
from threadpoolctl import threadpool_limits

from nextstay.methods.models import wrmf
from nextstay.settings import Settings
from tests.support.planted import planted_context, planted_members


@pytest.mark.parametrize("seed", range(3))
def test_half_a_round_solves_the_normal_equations_with_a_prior(seed, monkeypatch):
    monkeypatch.setattr(wrmf, "TRAINING_TOLERANCE", 1e-6)
    random = np.random.default_rng(seed)
    weights = 40 * random_array((9, 20), density=0.2, format="csr", rng=random)
    fixed, prior = random.standard_normal((20, 5), np.float32), random.standard_normal((9, 5), np.float32)

    solved = wrmf._best_vectors(weights, fixed, 2.0, prior)

    for row, extra in enumerate(weights.toarray()):
        weighted = fixed.T * (1 + extra)
        expected = np.linalg.solve(weighted @ fixed + 2 * np.eye(5), weighted @ (extra > 0) + 2 * prior[row])
        assert_allclose(solved[row], expected, atol=1e-3)


def test_scores_match_those_of_implicit():
    members, strangers = planted_members(), planted_members(40, seed=1)
    config = {"factors": 4, "confidence": 5, "regularisation": 10, "iterations": 30}
    ours = wrmf.WRMF.fit(members, planted_context(), Settings(models={"wrmf": config})).score(strangers)

    def confidences(some):
        return some.matrix.sign() + 5 * some.matrix.log1p() / np.log(2)

    with threadpool_limits(1):
        peer = AlternatingLeastSquares(4, regularization=10, iterations=30, num_threads=1, random_state=0)
        peer.fit(confidences(members), show_progress=False)
        theirs = peer.recalculate_user(np.arange(40), confidences(strangers)) @ peer.item_factors.T
    assert theirs.max() > 0.5
    assert_allclose(ours, theirs, atol=0.02)
