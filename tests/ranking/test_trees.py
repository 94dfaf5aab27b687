import lightgbm
import numpy as np
import pytest

from nextstay.methods.ranking.trees import Trees


@pytest.mark.parametrize(("rows", "leaves"), [(1000, 15), (700, 2), (300, 40), (10, 15)])
def test_trees_give_what_lightgbm_gives(rows, leaves):
    random = np.random.default_rng(rows)
    features = random.normal(size=(rows, 6)).astype(np.float32)
    features[:, :3] = features[:, :3].round()  # Zeros, and values that sit right beside thresholds.
    label = random.random(rows) < 1 / (1 + np.exp(-features[:, 0] * features[:, 4]))
    settings = {"objective": "binary", "num_leaves": leaves, "min_data_in_leaf": 6, "verbosity": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(features, label, init_score=np.zeros(rows)), 30)

    trees = Trees.from_bytes(Trees.of(booster.dump_model()["tree_info"]).to_bytes())

    np.testing.assert_allclose(trees.predict(features), booster.predict(features, raw_score=True), atol=1e-5)
