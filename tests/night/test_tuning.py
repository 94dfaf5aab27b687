from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from nextstay.methods.ranking.ranker import Ranker
from nextstay.methods.ranking.trees import NO_TREES
from nextstay.operations import tune as tuning
from nextstay.scoring.stored_models import load_method
from nextstay.warehouse.rankers import store_ranker, usable_rankers


@pytest.fixture
def warehouse(night, tmp_path, monkeypatch):
    """Searching for settings and sources is slow, and has its own tests."""
    monkeypatch.setattr(tuning, "tune_models", lambda *_: {"ease": {"regularisation": 77}})
    monkeypatch.setattr(tuning, "select_sources", lambda _, seconds, __: [name for name in seconds if name != "nearby"])
    return night.copy(tmp_path).warehouse


def purpose(night):
    return night.tables.arrow("ranker")["purpose"][0].as_py()


def next_ranker(night, warehouse):
    return Ranker.from_bytes(
        usable_rankers(warehouse, night.run.as_of + timedelta(1), 7)[purpose(night)].path.read_bytes()
    )


def upside_down(ranker):
    return replace(ranker, choice=replace(ranker.choice, weights=-ranker.choice.weights, trees=NO_TREES))


def test_better_ranker_is_promoted_with_its_settings_and_sources(night, warehouse):
    store_ranker(warehouse, purpose(night), night.run, "tuning", upside_down(load_method(night.tables)).to_bytes())
    result = tuning.tune(warehouse)
    assert result.is_promoted and result.dropped_sources == ["nearby"]
    promoted = next_ranker(night, warehouse)
    assert "nearby" not in promoted.sources
    assert {"dolores", "adaimf", "coawilda"} <= set(promoted.sources) - set(load_method(night.tables).sources)
    assert tuning.with_tuning(night.settings, promoted).models.ease.regularisation == 77


def test_worse_ranker_is_not_promoted(night, warehouse, monkeypatch):
    learn = tuning.learn_ranker
    monkeypatch.setattr(tuning, "learn_ranker", lambda *arguments: upside_down(learn(*arguments)))
    result = tuning.tune(warehouse)
    assert not result.is_promoted and result.ndcg < result.ndcg_before
    np.testing.assert_array_equal(
        next_ranker(night, warehouse).choice.weights, load_method(night.tables).choice.weights
    )
