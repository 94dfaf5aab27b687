"""The weekly tuning: tune the models, drop idle sources, retrain the ranker, and promote it if it is no worse."""

import json
import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nextstay.errors import NextstayError
from nextstay.methods.ranking.activity import with_corrected_activity
from nextstay.methods.ranking.examples import Window, label_window, make_examples, plan_windows, pool, train_window
from nextstay.methods.ranking.learning import learn_ranker, validate
from nextstay.methods.ranking.ranker import Ranker
from nextstay.methods.ranking.tuning import select_sources, source_seconds, tune_models, with_changes
from nextstay.scoring.arrays import sample_members
from nextstay.scoring.context.load import load_context
from nextstay.scoring.stored_models import load_method, with_tuning
from nextstay.settings import Settings
from nextstay.steps.ranker import is_trained, ranker_purpose, usable_sources
from nextstay.warehouse.rankers import store_ranker, usable_rankers
from nextstay.warehouse.store import Warehouse

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuning:
    changed_settings: dict[str, dict[str, Any]]
    dropped_sources: list[str]
    ndcg: float  # Of the new ranker, on the newest window's held-out members.
    ndcg_before: float  # Of the ranker in use, on the same members.
    is_promoted: bool


def tune(warehouse: Warehouse) -> Tuning | None:
    """Works from the live run's tables and settings. None if there is no ranker to tune, or too little history."""
    run = warehouse.live_night()
    tables, settings = warehouse.tables(run), Settings(**run.settings)
    in_use = load_method(tables)
    if not isinstance(in_use, Ranker):
        return None
    context = load_context(tables, settings, run.as_of)
    members = sample_members(tables, settings.ranker.max_members)
    windows = [(label_window(members, context, day), count) for day, count in plan_windows(members, context, settings)]
    if not windows:
        return None
    sources = usable_sources(settings, context, also=settings.ranker.trial_sources)
    purpose = ranker_purpose(usable_sources(settings, context), settings)
    if purpose != tables.arrow("ranker")["purpose"][0].as_py():
        raise NextstayError("The live run was made by another release, with other features. Run a night, then tune.")
    # An earlier tuning of this same run may have promoted one that no night has used yet.
    stored = usable_rankers(warehouse, run.as_of, max_age_days=0).get(purpose)
    in_use = Ranker.from_bytes(stored.path.read_bytes()) if stored else in_use

    log.info("Tuning the models")
    changes = tune_models(*windows[0], sources, settings)
    tuned = with_changes(settings, changes)
    trials = [train_window(window, count, sources, tuned) for window, count in windows]
    log.info("Weighing each source against its time")
    kept = select_sources(trials, source_seconds(trials, sources), tuned)
    log.info("Training the ranker")
    examples = [make_examples(trial, kept, tuned) for trial in trials]
    new = replace(learn_ranker(pool(examples), kept, tuned), tuned_models=json.dumps(changes))
    if not is_trained(new.summary):
        return None
    new = with_corrected_activity(new, members, context, settings)

    ndcg = float(np.nanmean(validate(new.choice, examples[0])))
    ndcg_before = _held_out_ndcg(in_use, *windows[0], settings)
    is_promoted = ndcg >= ndcg_before or not is_trained(in_use.summary)
    # A ranker that has kept its place is stored again, or nights would soon replace it for its age.
    store_ranker(warehouse, purpose, run, "tuning", (new if is_promoted else in_use).to_bytes())
    return Tuning(changes, [name for name in sources if name not in kept], ndcg, ndcg_before, is_promoted)


def _held_out_ndcg(ranker: Ranker, window: Window, count: int, settings: Settings) -> float:
    trial = train_window(window, count, ranker.sources, with_tuning(settings, ranker))
    return float(np.nanmean(validate(ranker.choice, make_examples(trial, ranker.sources, settings))))
