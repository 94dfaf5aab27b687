"""Every method on one split, side by side."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any

import numpy as np

from nextstay.backtest import measures
from nextstay.backtest.measures import gain
from nextstay.backtest.searches import replay_searches
from nextstay.backtest.split import Split, SplitKind
from nextstay.methods.models.data import Bools, Floats, Members
from nextstay.methods.models.local import EVERYONE
from nextstay.methods.ranking.lists import Recommender, Routing
from nextstay.methods.ranking.ranker import Ranker
from nextstay.methods.ranking.segments import SEGMENTS, segment_of
from nextstay.scoring.stored_models import load_levelled_method, load_local_models, load_used_models

log = logging.getLogger(__name__)

BASELINE = "own_history"
# A method -> the plainer one that the thesis says it beats.
TWINS = {"bprx3": "bpr", "cd": "bpr", "mfev": "bpr", "ctr": "wrmf", "ctrk": "wrmf", "ctrk_plus": "wrmf"}
BOOKING_BANDS = {"1": (1, 1), "2": (2, 2), "3": (3, 3), "4-10": (4, 10), "11-30": (11, 30), "over 30": (31, np.inf)}
PAIRED_METRIC = "ndcg@10"

Measured = dict[str, dict[str, Floats]]


def compare(split: Split, kind: SplitKind) -> dict[str, Any]:
    """The backtest's whole result, ready for JSON. docs/backtest.md describes it."""
    members, is_open = split.bookers.members, split.context.hotels.is_open(split.context.day)
    local_models = cache(partial(load_local_models, split.tables, split.models))
    used_models = cache(partial(load_used_models, split.tables, split.models))
    stored = load_levelled_method(split.tables)
    methods: dict[str, Ranker | Routing] = {"ranker": stored} if isinstance(stored, Ranker) else {}
    methods["segments"] = Routing.of_thesis(split.context)
    methods |= {name: Routing.of_one(name) for name in split.models}

    def recommender(method: Ranker | Routing) -> Recommender:
        models = used_models if isinstance(method, Ranker) else local_models
        return Recommender(split.context, method, models, split.settings.ranker.candidates_per_source)

    measured: dict[str, Measured] = {}
    variety = {}
    for name, method in methods.items():
        log.info("Testing %s", name)
        lists = recommender(method).lists(members, is_open, measures.DEPTH)
        measured[name] = measures.per_member(lists, members, split.bookers.truth)
        variety[name] = {
            "coverage": measures.coverage(lists, is_open),
            **measures.diversity(lists, split.context.hotels),
        }

    can_replay = kind == "time" and split.context.has_searches
    rows = _rows(measured, _groups(members), split.models, members.counts > 0)
    return {
        "as_of": str(split.run.as_of),
        "horizon_days": split.settings.horizon_days,
        "split": kind,
        "members": int((members.counts > 0).sum()),
        "notes": _notes(split, kind),
        "skipped": split.skipped,
        "accuracy": rows,
        "local_against_global": _local_against_global(split, measured, recommender),
        "variety": variety,
        "ranker": _ranker(split, stored, recommender(stored)) if isinstance(stored, Ranker) else None,
        "searches": replay_searches(split.tables, split.later, split.run.as_of) if can_replay else None,
    }


def _groups(members: Members) -> dict[str, Bools]:
    """The groups of members to report on.

    "all" leaves out members with no earlier booking, as published comparisons do. They are the inactive segment.
    """
    counts, segment = members.counts, segment_of(members.counts)
    return {
        "all": counts > 0,
        **{f"segment {name}": segment == position for position, name in enumerate(SEGMENTS)},
        **{f"bookings {name}": (counts >= low) & (counts <= high) for name, (low, high) in BOOKING_BANDS.items()},
        **{f"cluster {cluster}": (members.cluster == cluster) & (counts > 0) for cluster in np.unique(members.cluster)},
    }


def _rows(measured: dict[str, Measured], groups: dict[str, Bools], models: list[str], core: Bools) -> list[dict]:
    rows = []
    for hotels in ("all", "repeat", "new"):
        paired = {name: views[hotels][PAIRED_METRIC] for name, views in measured.items()}
        best_model = max(models, key=lambda name: np.nansum(paired[name][core]))
        for group, is_in_group in groups.items():
            counted = is_in_group & ~np.isnan(paired[BASELINE])
            for name, views in measured.items() if counted.any() else ():
                others = [BASELINE, TWINS.get(name, BASELINE), best_model if name == "ranker" else BASELINE]
                row = {"model": name, "hotels": hotels, "group": group, "members": int(counted.sum())}
                means = {metric: float(values[counted].mean()) for metric, values in views[hotels].items()}
                gains = {other: gain(paired[name][counted], paired[other][counted]) for other in others}
                rows.append(row | means | {"interval": gain(paired[name][counted], 0)["interval"], "against": gains})
    return rows


def _local_against_global(
    split: Split, measured: dict[str, Measured], recommender: Callable[[Routing], Recommender]
) -> list[dict]:
    members, is_open = split.bookers.members, split.context.hotels.is_open(split.context.day)
    counted = (members.cluster != EVERYONE) & (members.counts > 0)
    as_everyone = replace(members, cluster=np.full_like(members.cluster, EVERYONE))
    rows = []
    for name in split.models if counted.any() else ():
        lists = recommender(Routing.of_one(name)).lists(as_everyone, is_open, measures.DEPTH)
        everyone = measures.per_member(lists, members, split.bookers.truth)["all"][PAIRED_METRIC][counted]
        local = measured[name]["all"][PAIRED_METRIC][counted]
        rows.append(
            {"model": name, "local": float(local.mean()), "global": float(everyone.mean())} | gain(local, everyone)
        )
    return rows


def _ranker(split: Split, ranker: Ranker, recommender: Recommender) -> dict[str, Any]:
    is_open = split.context.hotels.is_open(split.context.day)
    members, truth = split.bookers.members, split.bookers.truth
    drawn = recommender.lists(members, is_open, measures.DEPTH, keep_all=True)
    found = np.bincount(drawn.member, measures.hits(drawn, truth), len(members)) / truth.getnnz(axis=1)
    lists = recommender.lists(split.everyone.members, is_open, measures.DEPTH)
    listed = lists.rank <= measures.DEPTH
    is_hit = measures.hits(lists, split.everyone.truth)
    return json.loads(ranker.summary) | {
        "sources": ranker.sources,
        "candidates_per_member": len(drawn.member) / len(members),
        "candidates_recall": float(found[members.counts > 0].mean()),
        "calibration": [
            asdict(d) for d in measures.calibration(lists.member[listed], lists.score[listed], is_hit[listed])
        ],
    }


def _notes(split: Split, kind: SplitKind) -> list[str]:
    notes = split.run.all_warnings
    if kind == "per-member":
        notes.append(
            "This is the thesis's per-member 80/20 split. It trains on other members' futures, so it flatters every "
            "model, and the ranker's scores are not chances within its test period."
        )
    with split.later.connect() as connection:
        [(newest,)] = connection.execute("SELECT max(booked_at)::DATE FROM bookings").fetchall()
    if kind == "time" and (days := (newest - split.run.as_of).days + 1) < 0.95 * split.settings.horizon_days:
        notes.append(
            f"The bookings end {days} days into the horizon, so observed booking rates fall short of predicted ones. "
            f"Pass --horizon-days {days}, or an earlier --as-of."
        )
    undated = {
        "reviews": "reviews WHERE reviewed_at IS NULL",
        "check-ins": "checkins WHERE checked_in_at IS NULL",
        "cancellations": "bookings WHERE is_cancelled AND cancelled_at IS NULL AND updated_at IS NULL",
    }
    with split.tables.connect() as connection:
        for what, rows in undated.items():
            if count := connection.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0]:
                notes.append(f"{count:,} {what} have no date. They count as always known, and may leak the future.")
    return notes
