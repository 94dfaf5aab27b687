"""Which nights have failed: those that said so, and those that died without a word."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime

from nextstay.steps.graph import NIGHT
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.under_way import WHOLE_NIGHT, dead_nights

DIED = (
    "Its process ended without recording why: it was killed, ran out of memory or disk, or could not start. "
    "Its log may say more. Run it again."
)
_NEEDED = ("start", *(step.name for step in NIGHT if not step.is_optional), "publish")


@dataclass(frozen=True)
class Failure:
    """Where a night has stopped, and why. It may not have come as far as a manifest."""

    run_id: str
    as_of: date
    started_at: datetime
    step: str
    reason: str


def open_failures(warehouse: Warehouse, runs: list[Manifest], live: Manifest | None) -> list[Failure]:
    """Without those that a later run has made good, and without backfills, which would not have become live."""
    stored = {run.run_id for run in runs}
    failures = [each for run in runs if (each := failure_of(warehouse, run) or _died_publishing(warehouse, run, live))]
    failures += [
        Failure(note.run_id, note.as_of, note.started_at, "start", DIED)
        for note in dead_nights(warehouse.root)
        if note.as_of and note.run_id not in stored
    ]

    def is_made_good(failure: Failure) -> bool:
        later = (run for run in runs if run.as_of >= failure.as_of and run.started_at > failure.started_at)
        return any(run.published_at for run in later)

    return [each for each in failures if not (is_made_good(each) or (live and each.as_of < live.as_of))]


def failure_of(warehouse: Warehouse, run: Manifest) -> Failure | None:
    """None for a run that is published, under way, or waiting for a scheduler's next step."""
    if run.published_at:
        return None
    return next((Failure(run.run_id, run.as_of, run.started_at, *each) for each in _causes(warehouse, run)), None)


def _causes(warehouse: Warehouse, run: Manifest) -> Iterator[tuple[str, str]]:
    """Steps and reasons, the most telling first."""
    attempts = warehouse.attempts(run.run_id)
    yield from ((name, reason) for name in _NEEDED if name in attempts and (reason := attempts[name].failure))
    if run.failure:
        yield "a step", run.failure
    for note in dead_nights(warehouse.root):
        if note.run_id == run.run_id and note.step == WHOLE_NIGHT:
            yield next((name for name in NIGHT.names if name in attempts and name not in run.steps), "a step"), DIED
        elif note.run_id == run.run_id:
            lacking = [n for n in NIGHT.tasks.get(note.step, [note.step]) if n in _NEEDED and n not in run.steps]
            yield from ((name, DIED) for name in sorted(lacking, key=lambda name: name not in attempts))


def _died_publishing(warehouse: Warehouse, run: Manifest, live: Manifest | None) -> Failure | None:
    """Between marking the run as published and moving the pointer to it."""
    if not run.published_at or run.is_rolled_back or run.update:
        return None
    if live and (live.as_of, live.published_at) >= (run.as_of, run.published_at):
        return None
    has_died = any(note.run_id == run.run_id for note in dead_nights(warehouse.root))
    return Failure(run.run_id, run.as_of, run.started_at, "publish", DIED) if has_died else None
