"""What the person on call wants to know of a warehouse."""

from collections.abc import Iterator
from datetime import UTC, datetime

from nextstay.sources.crawl.store import last_good_events_crawl
from nextstay.steps.graph import STEPS
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse


def describe(warehouse: Warehouse) -> Iterator[str]:
    live_run_id = warehouse.live_run_id()
    yield from _live(warehouse.run(live_run_id)) if live_run_id else ["No run is published yet."]
    if crawled_at := last_good_events_crawl(warehouse):
        yield f"Last good crawl of events: {crawled_at:%Y-%m-%d %H:%M} UTC"
    yield "\nRuns, newest first:"
    for run in reversed(warehouse.runs()):
        yield f"  {run.run_id}  as of {run.as_of}  {'LIVE, ' * (run.run_id == live_run_id)}{_state(run)}"


def _live(run: Manifest) -> Iterator[str]:
    assert run.published_at
    hours = (datetime.now(UTC) - run.published_at).total_seconds() / 3600
    checks = sum(len(step.checks) for step in run.steps.values())
    yield f"Live run: {run.run_id}, as of {run.as_of}, published {hours:.1f} hours ago after {checks} checks"
    yield f"It knows the bookings made before {run.known_until:%Y-%m-%d %H:%M} UTC, from {run.input_dir}"
    yield ", ".join(f"{run.tables[name].rows:,} {name}" for name in ("members", "hotels", "bookings", "rejected_rows"))
    for step in run.steps.values():
        yield from (f"Skipped {method}: no {lack}." for method, lack in step.skipped.items())
    yield from (f"Warning: {warning}" for warning in run.all_warnings)


def _state(run: Manifest) -> str:
    if run.is_rolled_back:
        return "rolled back"
    if run.update:
        return f"update until {run.update.until:%Y-%m-%d %H:%M}"
    if run.published_at:
        return f"published {run.published_at:%Y-%m-%d %H:%M}"
    step = next((step for step in STEPS if step not in run.steps), "publish")
    if run.failure:
        return f"FAILED at {step}: {run.failure}"
    return f"started {run.started_at:%Y-%m-%d %H:%M}, not published: at {step}, or stopped there"
