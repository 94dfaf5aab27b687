"""What a monitor wants to know of a warehouse, and whether someone should be paged."""

from datetime import UTC, datetime, timedelta
from typing import Any

from nextstay.operations.destinations.deliver import Standing, standings
from nextstay.sources.crawl.store import last_good_events_crawl
from nextstay.steps.graph import NIGHT
from nextstay.warehouse import database_file
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse

# A day, the five hours after which a night is late, and one to spare.
MAX_AGE_HOURS = 30.0
# A delivery that has neither ended nor failed after this long was killed, or never began.
MAX_DELIVERY_TIME = timedelta(hours=4)


def health(warehouse: Warehouse, max_age_hours: float = MAX_AGE_HOURS) -> dict[str, Any]:
    live = warehouse.live_run() if warehouse.live_run_id() else None
    destinations = standings(warehouse)
    failures = _failed_runs(warehouse, live)
    reasons = [f"Run {each['run_id']} failed at {each['name']}." for each in failures]
    if not live:
        reasons.append("No run is published.")
    else:
        if (hours := _age_hours(live)) > max_age_hours:
            reasons.append(f"The live night was published {hours:.1f} hours ago, and the limit is {max_age_hours:g}.")
        reasons += filter(None, (_delivery_problem(each, live) for each in destinations))
        failures += [
            {"run_id": live.run_id, "kind": f"optional {each.kind}", "name": each.name, "reason": each.reason}
            for each in live.fallbacks
        ]
    return {
        "should_page": bool(reasons),
        "reasons": reasons,
        "live_run": live and _live_run(live),
        "failures": failures,
        "warnings": warnings(warehouse, live) if live else [],
        "steps": {
            name: {"seconds": step.seconds, "is_reused": step.is_reused}
            for name, step in (live.steps if live else {}).items()
        },
        "destinations": [_destination(each) for each in destinations],
        "events_crawled_at": _time(last_good_events_crawl(warehouse)),
    }


def warnings(warehouse: Warehouse, live: Manifest) -> list[str]:
    if database_file.is_current(warehouse):
        return live.all_warnings
    stale = "nextstay.duckdb is missing or out of date, or the warehouse has moved. `nextstay deliver` writes it."
    return [*live.all_warnings, stale]


def failure_of(warehouse: Warehouse, run: Manifest) -> tuple[str, str] | None:
    """The step at which an unpublished run has stopped, and why."""
    attempts = warehouse.attempts(run.run_id)
    for step in NIGHT:
        if not step.is_optional and step.name in attempts and (failure := attempts[step.name].failure):
            return step.name, failure
    return ("a step", run.failure) if run.failure else None


def _failed_runs(warehouse: Warehouse, live: Manifest | None) -> list[dict[str, str]]:
    """Without those that a later run has made good, and backfills, which would not have become live."""
    runs = warehouse.runs()
    failures = []
    for run in runs:
        is_made_good = any(
            other.published_at and other.as_of >= run.as_of and other.started_at > run.started_at for other in runs
        )
        if run.published_at or is_made_good or (live and run.as_of < live.as_of):
            continue
        if failure := failure_of(warehouse, run):
            failures.append({"run_id": run.run_id, "kind": "step", "name": failure[0], "reason": failure[1]})
    return failures


def _delivery_problem(standing: Standing, live: Manifest) -> str | None:
    name = standing.delivery.destination.name
    if standing.state == "failed":
        return f"The delivery to {name} failed."
    if standing.is_erasure_pending:
        return f"An erasure has not reached {name}."
    # Counted from the night, since each hourly update would start the clock again.
    since = max(filter(None, [live.published_at, standing.delivery.delivered_at]))
    if standing.state == "pending" and datetime.now(UTC) - since > MAX_DELIVERY_TIME:
        return f"{name} is behind the live run, and has had no delivery for hours."
    return None


def _age_hours(run: Manifest) -> float:
    """An update keeps its night's time, so updates cannot hide that nights have stopped."""
    assert run.published_at
    return (datetime.now(UTC) - run.published_at).total_seconds() / 3600


def _live_run(run: Manifest) -> dict[str, Any]:
    return {
        "run_id": run.run_id,
        "as_of": str(run.as_of),
        "published_at": _time(run.published_at),
        "age_hours": round(_age_hours(run), 2),
        "known_until": _time(run.known_until),
        "rows": {name: table.rows for name, table in run.tables.items()},
    }


def _destination(standing: Standing) -> dict[str, Any]:
    delivery = standing.delivery
    return {
        "name": delivery.destination.name,
        "kind": delivery.destination.kind,
        "state": standing.state,
        "run_id": delivery.run_id,
        "delivered_at": _time(delivery.delivered_at),
        "is_erasure_pending": standing.is_erasure_pending,
        "failure": delivery.failure if standing.state == "failed" else None,
    }


def _time(time: datetime | None) -> str | None:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}" if time else None
