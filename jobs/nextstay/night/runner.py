"""Starting a run, executing its steps and publishing it."""

import hashlib
import json
import logging
import shutil
import time
import uuid
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from threading import Event

import nextstay
from nextstay.analysts.report import write_report
from nextstay.campaigns.suppression_files import remember_run
from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.night.job import Job
from nextstay.night.spark import cancel_spark_jobs, start_spark
from nextstay.night.watch import watching
from nextstay.resources import SCHEMAS, SQL
from nextstay.settings import Settings
from nextstay.sources.crawl.store import crawled_inputs, last_good_events_crawl, taken_down_event_ids
from nextstay.sources.locate import locate_inputs
from nextstay.steps.graph import STARTS_AFTER, STEPS
from nextstay.warehouse.files import write_text
from nextstay.warehouse.manifest import Manifest, StepRecord
from nextstay.warehouse.rankers import tuned_rankers
from nextstay.warehouse.store import Warehouse

log = logging.getLogger(__name__)


def run_night(warehouse: Warehouse, input_dir: Path, as_of: date, settings: Settings) -> Manifest:
    run = start_run(warehouse, input_dir, as_of, settings)
    run_steps(warehouse, run, settings, STEPS)
    publish(warehouse, run, settings)
    return run


def start_run(
    warehouse: Warehouse, input_dir: Path, as_of: date, settings: Settings, run_id: str | None = None
) -> Manifest:
    """Fix what the run is a function of, and store it as a manifest with no steps yet."""
    inputs = locate_inputs(input_dir, settings.inputs)
    written = [datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in inputs.get("events", [])]
    crawled_at = last_good_events_crawl(warehouse)
    crawled, warnings = crawled_inputs(warehouse)
    for table, paths in crawled.items():
        inputs[table] = [*inputs.get(table, []), *paths]
    for warning in warnings:
        log.warning(warning)
    taken_down, erasures = taken_down_event_ids(warehouse), warehouse.erasures()
    # A change to a file that only the export reads is no reason to redo a step.
    stamps = {
        table: [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
        for table, paths in inputs.items()
        if contract(table).step
    }
    beside_runs = [taken_down, erasures, tuned_rankers(warehouse, as_of)]
    identity = json.dumps([str(as_of), stamps, settings.stored(), code_version(), beside_runs], sort_keys=True)
    run = Manifest(
        run_id=run_id or f"{as_of}-{uuid.uuid4().hex[:6]}",
        as_of=as_of,
        started_at=datetime.now(UTC),
        code_version=code_version(),
        fingerprint=hashlib.sha256(identity.encode()).hexdigest()[:16],
        input_dir=str(input_dir.resolve()),
        inputs={table: [str(path) for path in paths] for table, paths in inputs.items()},
        input_bytes=sum(size for files in stamps.values() for _, size, _ in files),
        settings=settings.stored(),
        events_written_at=max(written, default=None),
        events_crawled_at=crawled_at,
        taken_down_events=taken_down,
        erasure_count=len(erasures),
        warnings=warnings,
    )
    warehouse.add_run(run)
    return run


def run_steps(warehouse: Warehouse, run: Manifest, settings: Settings, steps: Collection[str]) -> None:
    early: dict[str, Future[StepRecord]] = {}
    pool, is_over = ThreadPoolExecutor(1), Event()
    try:
        for step in steps:
            if step in early:
                _add_step(warehouse, run, step, early[step].result())
            else:
                run_step(warehouse, run, settings, step, resolve_name(STEPS[step]))
            for name in (name for name in steps if STARTS_AFTER.get(name) == step):
                so_far, function = run.model_copy(update={"steps": dict(run.steps)}), resolve_name(STEPS[name])
                early[name] = pool.submit(_execute, warehouse, so_far, settings, name, function, is_over)
    except NextstayError as error:
        run.failure = str(error)
        with suppress(OSError):  # The cause may be a full disk.
            warehouse.save(run)
        raise
    finally:
        is_over.set()
        if not all(future.done() for future in early.values()):
            cancel_spark_jobs()
        pool.shutdown()


def run_step(
    warehouse: Warehouse, run: Manifest, settings: Settings, step: str, function: Callable[[Job], None]
) -> None:
    _add_step(warehouse, run, step, _execute(warehouse, run, settings, step, function, Event()))


def _add_step(warehouse: Warehouse, run: Manifest, step: str, record: StepRecord) -> None:
    run.steps[step], run.failure = record, None
    warehouse.save(run)


def _execute(
    warehouse: Warehouse, run: Manifest, settings: Settings, step: str, function: Callable[[Job], None], is_over: Event
) -> StepRecord:
    """What a run with the same fingerprint finished is reused."""
    folder = warehouse.step_folder(run.fingerprint, step)
    finished = folder / "step.json"
    with warehouse.lock_step(run.fingerprint, step):
        if finished.exists():
            record = StepRecord.model_validate_json(finished.read_bytes()).model_copy(update={"is_reused": True})
            log.info("%s: reused from an earlier attempt", step)
        else:
            log.info("%s: started", step)
            started = time.perf_counter()
            shutil.rmtree(folder, ignore_errors=True)
            spark = partial(start_spark, settings.spark, run.input_bytes)
            job = Job(step, warehouse, run, settings, folder, spark, is_abandoned=is_over)
            with watching(step):
                function(job)
            job.write_missing_tables()
            record = job.record
            record.seconds = round(time.perf_counter() - started, 2)
            write_text(finished, record.model_dump_json())
            counts = "".join(f", {table.rows:,} {name}" for name, table in record.tables.items() if table.rows)
            log.info("%s: done in %.1f s%s", step, record.seconds, counts)
    return record


def publish(warehouse: Warehouse, run: Manifest, settings: Settings) -> None:
    from nextstay.steps.ranker import keep_ranker  # Imports every model, which other steps do without.

    if missing := [step for step in STEPS if step not in run.steps]:
        raise NextstayError(f"Run {run.run_id} cannot be published before these steps pass: {', '.join(missing)}.")
    remember_run(warehouse, run)
    keep_ranker(warehouse, warehouse.tables(run), run.as_of)
    if not warehouse.publish(run, settings.keep_runs):
        log.warning("Run %s is stored, but a run of a later date stays live.", run.run_id)
    try:
        log.info("Report: %s", write_report(warehouse, run))
    except Exception as error:  # The tables are live, so the night has not failed.
        log.warning("The report could not be written (%s). `nextstay report` tries again.", error)


@cache
def code_version() -> str:
    """The release, and a hash of the code that decides what the tables hold."""
    sources = [*Path(nextstay.__file__).parent.rglob("*.py"), *SQL.rglob("*.sql"), *SCHEMAS.glob("*.yaml")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
    return f"{version('nextstay')}+{digest.hexdigest()[:12]}"
