"""Starting a run: fixing its date, inputs, settings and code, and what it takes from earlier nights."""

import hashlib
import json
import logging
from collections.abc import Collection
from datetime import UTC, date, datetime
from typing import Any

from nextstay.errors import NextstayError
from nextstay.night.versions import loaded_code_version
from nextstay.settings import Settings
from nextstay.sources.address_ids import address_key
from nextstay.sources.crawl.store import crawled_inputs, last_good_events_crawl, taken_down_event_ids
from nextstay.sources.database import Databases
from nextstay.sources.gather import Gatherer
from nextstay.sources.lakehouse.folders import version_format
from nextstay.sources.lakehouse.snapshots import stored_bytes
from nextstay.sources.locate import file_stamps, ingested_tables
from nextstay.storage import Location
from nextstay.storage.files import delete_folder
from nextstay.warehouse import ledger
from nextstay.warehouse.erasures import Erasures
from nextstay.warehouse.manifest import (
    Manifest,
    NightSummary,
    Pinned,
    PinnedRanker,
    PreviousTable,
    StepAttempt,
    new_run_id,
)
from nextstay.warehouse.rankers import usable_rankers
from nextstay.warehouse.store import Warehouse

log = logging.getLogger(__name__)

RECENT_NIGHTS = 7


def start_run(
    warehouse: Warehouse,
    input_dir: Location | None,
    as_of: date,
    settings: Settings,
    run_id: str | None = None,
    optional_inputs: Collection[str] = (),
    earlier_warnings: Collection[str] = (),
    databases: Databases | None = None,
    tables: Collection[str] | None = None,
) -> Manifest:
    """Store a manifest with no steps yet. A fault in listing one of the ``optional_inputs`` is left to the ingest.

    Queries are fetched here, so that all tables are of one snapshot even if the steps are other processes.
    """
    erasures, fetched = warehouse.erasures(), warehouse.new_fetched_folder()
    with databases or Databases() as opened:
        gatherer = Gatherer(
            input_dir, settings.inputs, opened, fetched, erasures, address_key(warehouse, settings.inputs)
        )
        inputs, errors = _gather(gatherer, tables or ingested_tables(), optional_inputs)
    has_fetched = any(settings.inputs.of(table).query for table in inputs)
    written = [datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in inputs.get("events", [])]
    crawled_at = last_good_events_crawl(warehouse)
    crawled, crawl_warnings = crawled_inputs(warehouse)
    warnings = [*earlier_warnings, *crawl_warnings]
    for table, paths in crawled.items():
        inputs[table] = [*inputs.get(table, []), *paths]
    for warning in warnings:
        log.warning(warning)
    stamps = file_stamps(path for paths in inputs.values() for path in paths)
    versions = [path for paths in inputs.values() for path in paths if version_format(path)]
    input_bytes = sum(size for _, size, _ in stamps) + sum(map(stored_bytes, versions))
    identity = json.dumps([str(as_of), stamps, settings.stored(), loaded_code_version()], sort_keys=True)
    with warehouse.lock("runs"):  # Once the manifest is stored, retention spares what it pins.
        run = Manifest(
            run_id=run_id or new_run_id(as_of),
            as_of=as_of,
            started_at=datetime.now(UTC),
            code_version=loaded_code_version(),
            fingerprint=hashlib.sha256(identity.encode()).hexdigest()[:16],
            input_dir=str(input_dir.resolve()) if input_dir else "",
            fetched=fetched.name if has_fetched else "",
            inputs={table: [str(path) for path in paths] for table, paths in inputs.items()},
            input_errors=errors,
            input_bytes=input_bytes,
            settings=_without_erased(settings, erasures),
            events_written_at=max(written, default=None),
            events_crawled_at=crawled_at,
            taken_down_events=taken_down_event_ids(warehouse),
            erasure_count=len(erasures),
            warnings=warnings,
            pinned=pin_earlier_runs(warehouse, as_of, settings),
        )
        warehouse.add_run(run)
    return run


def record_failed_start(
    warehouse: Warehouse, input_dir: Location | None, as_of: date, settings: Settings, run_id: str | None, reason: str
) -> None:
    """Store a run with no inputs, so that the status and the report know of a night that could not even start."""
    run = Manifest(
        run_id=run_id or new_run_id(as_of),
        as_of=as_of,
        started_at=datetime.now(UTC),
        code_version=loaded_code_version(),
        fingerprint="",
        input_dir=str(input_dir or ""),
        inputs={},
        settings=_without_erased(settings, warehouse.erasures()),
    )
    warehouse.add_run(run)
    warehouse.save_attempt(run.run_id, "start", StepAttempt(failure=reason))


def _without_erased(settings: Settings, erasures: Erasures) -> dict[str, Any]:
    """The settings to store. The user's file may still name a member who has been erased."""
    named = {"people": settings.inputs.people, "not_people": settings.inputs.not_people}
    kept = {key: [each for each in ids if each not in erasures] for key, ids in named.items()}
    return settings.model_copy(update={"inputs": settings.inputs.model_copy(update=kept)}).stored()


def _gather(
    gatherer: Gatherer, tables: Collection[str], optional: Collection[str]
) -> tuple[dict[str, list[Location]], dict[str, str]]:
    inputs, errors = {}, {}
    for table in sorted(tables, key=lambda table: table in optional):
        try:
            if paths := gatherer.files(table):
                inputs[table] = paths
        except (NextstayError, OSError) as error:
            if table not in optional:
                delete_folder(gatherer.fetch_into)
                raise
            errors[table] = str(error)
    return inputs, errors


def pin_earlier_runs(warehouse: Warehouse, as_of: date, settings: Settings) -> Pinned:
    """From the published nights that are not dated after ``as_of`` and were not rolled back."""
    nights, pinned = warehouse.published_runs(until=as_of), Pinned()
    for night in nights:
        stale = {table: fallback for fallback in night.fallbacks for table in fallback.tables}
        for table, record in night.tables.items():
            # A table that a failure left empty does not replace the last good one, whose ids must carry on.
            if made_on := stale[table].as_of if table in stale else night.as_of:
                pinned.tables[table] = PreviousTable(record=record, as_of=made_on, hotels=night.tables["hotels"])
        pinned.events_written_at, pinned.events_crawled_at = night.events_written_at, night.events_crawled_at
    for night in nights[-RECENT_NIGHTS:]:
        rows = {table: record.rows for table, record in night.tables.items()}
        pinned.recent_nights.append(NightSummary(as_of=night.as_of, rows=rows, list_metrics=night.list_metrics))
    for purpose, ranker in usable_rankers(warehouse, as_of, settings.ranker.max_age_days).items():
        file = warehouse.keep_copy("ranker.npz", ranker.path.read_bytes())
        pinned.rankers[purpose] = PinnedRanker(trained_as_of=ranker.trained_as_of, file=file)
    sends = sorted(ledger.sends(warehouse), key=lambda send: (send.send_date, send.campaign))
    pinned.send_ids = [send.send_id for send in sends if send.send_date <= as_of and not send.voided_at]
    return pinned
