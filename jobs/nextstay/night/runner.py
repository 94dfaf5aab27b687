"""Running a graph of steps: side by side where it allows, reusing what has not changed, and outliving optional ones."""

import hashlib
import json
import logging
import time
import uuid
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from threading import Event

import scipy.linalg  # noqa: F401 - It has a BLAS of its own, which must be loaded before its threads can be limited.
from threadpoolctl import threadpool_limits

from nextstay import memory
from nextstay.errors import NextstayError
from nextstay.imports import IMPORT_LOCK
from nextstay.night.checks import check_tables
from nextstay.night.executor import choose_executor
from nextstay.night.fallback import fall_back
from nextstay.night.graph import Graph, Step
from nextstay.night.job import Job
from nextstay.night.spark_session import cancel_spark_jobs
from nextstay.night.versions import code_version, loaded_code_version, step_code_version
from nextstay.night.watch import watching
from nextstay.pool import thread_count
from nextstay.settings import Settings
from nextstay.sources.locate import file_stamps
from nextstay.storage import Location
from nextstay.storage.files import content_digest
from nextstay.warehouse.manifest import Manifest, StepAttempt, StepRecord
from nextstay.warehouse.store import Warehouse

log = logging.getLogger(__name__)

# The steps' tasks share the cores. More steps at once would only add to the driver's memory.
STEPS_AT_ONCE = 3


def run_steps(
    warehouse: Warehouse,
    run: Manifest,
    settings: Settings,
    graph: Graph,
    falls_back: bool = True,
    most_at_once: int = STEPS_AT_ONCE,
) -> None:
    """Run each step of the graph that ``run`` lacks, and add its record there. Raises if a required step fails.

    Unless it ``falls_back``, an optional step's failure is raised too, once the steps that do not need it are done.
    """
    runner, failures = _Runner(warehouse, run, settings), []
    waiting = [step for step in graph if step.name not in run.steps]
    for step in waiting:  # Cached now, because Python 3.11 cannot parse code in several threads at once.
        _code_of(step)
    running: dict[Future[StepRecord], Step] = {}
    # Steps share the cores already, and one thread makes sums come out as they do in a Spark task.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(STEPS_AT_ONCE) as pool:
        try:
            while waiting or running:
                ready = [step for step in waiting if graph.ancestors(step.name) <= run.steps.keys()]
                at_once = 1 if memory.is_short() else min(most_at_once, 1 + thread_count())
                for step in ready[: max(0, at_once - len(running))]:
                    waiting.remove(step)
                    running[pool.submit(runner.run_or_fall_back if falls_back else runner.run_step, step)] = step
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    step = running.pop(future)
                    try:
                        run.steps = run.steps | {step.name: future.result()}  # Anew, as other threads read it.
                    except NextstayError as error:
                        if falls_back or not step.is_optional:
                            raise
                        failures.append(error)
                        waiting = [other for other in waiting if step.name not in graph.ancestors(other.name)]
        finally:
            if running:
                runner.is_abandoned.set()
                cancel_spark_jobs()
    if failures:
        raise NextstayError(*(message for error in failures for message in error.messages))


def run_task(warehouse: Warehouse, run: Manifest, settings: Settings, graph: Graph, names: list[str]) -> None:
    """Run these steps for a scheduler. Even an optional one raises if it fails, so that it can be tried again."""
    settle_optional_steps(warehouse, run, settings, graph.up_to(*graph.before(names)))
    # A step that kills the process, as for lack of memory, takes those beside it along. So a second try starts afresh
    # and runs one at a time, and only that step is left to fall back.
    tried = (warehouse.attempts(run.run_id).keys() - run.steps.keys()) & set(names)
    for name in tried:
        warehouse.delete_attempt(run.run_id, name)
    most_at_once = 1 if tried else STEPS_AT_ONCE
    run_steps(warehouse, run, settings, graph.up_to(*names), falls_back=False, most_at_once=most_at_once)


def settle_optional_steps(warehouse: Warehouse, run: Manifest, settings: Settings, graph: Graph) -> None:
    """Complete the graph for a scheduler that has moved on. Steps that it never began are run now. An optional one that
    failed or was killed is not tried again, but falls back."""
    require_same_code(run)
    runner = _Runner(warehouse, run, settings)
    for step in graph:
        if step.name in run.steps:
            continue
        if not (attempt := warehouse.attempts(run.run_id).get(step.name)):
            run_steps(warehouse, run, settings, graph.up_to(step.name))
            continue
        with warehouse.lock_step(attempt.key):  # It may still be running.
            attempt = warehouse.attempts(run.run_id)[step.name]
            if not (attempt.record or step.is_optional):
                raise NextstayError(f"The step {step.name} of run {run.run_id} has not passed. Run it again first.")
            reason = attempt.failure or "It was killed, or ran out of time."
            run.steps[step.name] = attempt.record or runner.fall_back(step, attempt.key, reason)


def require_same_code(run: Manifest) -> None:
    if {loaded_code_version(), code_version()} != {run.code_version}:
        raise NextstayError(
            f"Run {run.run_id} was started by nextstay {run.code_version}, and {code_version()} is installed now. "
            "Start a new run (in Airflow, clear the task start). It reuses the steps whose code has not changed."
        )


def call_function(job: Job) -> None:
    """The step's own work, with no checks."""
    function = job.step.function
    with watching(job.step.name):
        with IMPORT_LOCK:
            function = resolve_name(function) if isinstance(function, str) else function
        function(job)
        job.write_missing_tables()


def step_key(job: Job, erasure_count: int) -> str:
    """A hash of all that the step is given, and of its code. Results with the same key are the same."""
    step = job.step
    identity = {
        "step": [step.name, str(step.function), step.writes],
        "code": _code_of(step),
        "settings": job.settings.model_dump(mode="json", include=set(step.settings)),
        "given": job.given.model_dump(mode="json", include=set(step.given), exclude={"inputs": {"crawled"}}),
        "files": [(str(path), _digest_if_readable(path)) for path in _input_files(job)],
        "tables": [
            {name: record.digest or record.files for name, record in tables.records.items()}
            for tables in (job.upstream, job.previous)
        ],
        "erasures": erasure_count,  # An erasure rewrites stored files, after which their digests are out of date.
    }
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:20]


def _code_of(step: Step) -> str:
    if not isinstance(step.function, str):
        return uuid.uuid4().hex  # Its code cannot be traced, so it is never reused.
    modules = (step.function.partition(":")[0], "nextstay.night.checks")
    return step_code_version(modules, (*step.reads, *step.writes, *step.reads_previous))


def _input_files(job: Job) -> list[Location]:
    files = job.given.inputs.files if "inputs" in job.step.given else {}
    return [path for table in job.step.writes for path in files.get(table, [])]


def _digest_if_readable(path: Location) -> str | None:
    """The step itself says what is wrong with a file."""
    with suppress(OSError):
        return content_digest(path)
    return None


@dataclass
class _Runner:
    warehouse: Warehouse
    run: Manifest
    settings: Settings
    is_abandoned: Event = field(default_factory=Event)
    explained: dict[str, str] = field(default_factory=dict)  # Each choice of executor, and the step that logged it.

    def run_or_fall_back(self, step: Step) -> StepRecord:
        try:
            return self.run_step(step)
        except NextstayError as error:
            attempt = self.warehouse.attempts(self.run.run_id).get(step.name)
            if self.is_abandoned.is_set() or not (step.is_optional and attempt and attempt.failure):
                raise
            with self.warehouse.lock_step(attempt.key):
                return self.fall_back(step, attempt.key, str(error))

    def run_step(self, step: Step) -> StepRecord:
        require_same_code(self.run)
        job = self._job(step)
        stamps = file_stamps(_input_files(job))
        key = step_key(job, self.run.erasure_count)
        with self.warehouse.lock_step(key):
            if record := self.warehouse.begin_step(self.run.run_id, step.name, key):
                log.info("%s: reused, as nothing that it depends on has changed", step.name)
                return record
            explanation = choose_executor(self.settings.spark, self.run).explanation
            if self.explained.setdefault(explanation, step.name) == step.name:
                log.info(explanation)
            log.info("%s: started", step.name)
            started = time.perf_counter()
            job.folder = self.warehouse.new_step_folder(key, step.name)
            try:
                call_function(job)
                with watching(step.name):
                    job.record.checks += check_tables(job, [t for t in step.writes if t not in job.failed_inputs])
                    for table, reason in job.failed_inputs.items():
                        fall_back(job, self.run.pinned, "input", table, [table], reason)
            except NextstayError as error:
                if not self.is_abandoned.is_set():
                    with suppress(OSError):  # The cause may be a full disk.
                        self._save(step, StepAttempt(key=key, failure=str(error)))
                raise
            require_same_code(self.run)  # Part of a new release may have been imported meanwhile.
            record = job.record
            has_read_other_files = file_stamps(_input_files(job)) != stamps  # Than those that the key stands for.
            record.key = "" if record.fallbacks or has_read_other_files else key
            record.seconds = round(time.perf_counter() - started, 2)
            self._save(step, StepAttempt(key=key, record=record))
        memory.release_freed_memory()
        counts = "".join(f", {table.rows:,} {name}" for name, table in record.tables.items() if table.rows)
        log.info("%s: done in %.1f s%s", step.name, record.seconds, counts)
        return record

    def fall_back(self, step: Step, key: str, reason: str) -> StepRecord:
        """The caller holds the step's lock."""
        job = self._job(step)
        job.folder = self.warehouse.new_step_folder(key, step.name)
        with watching(step.name):
            fall_back(job, self.run.pinned, "step", step.name, step.writes, reason)
        self._save(step, StepAttempt(key=key, record=job.record))
        return job.record

    def _job(self, step: Step) -> Job:
        """Its folder is chosen later, under the step's lock."""
        job = Job.of(self.warehouse, self.run, self.settings, step, Path())
        job.is_abandoned = self.is_abandoned
        return job

    def _save(self, step: Step, attempt: StepAttempt) -> None:
        self.warehouse.save_attempt(self.run.run_id, step.name, attempt)
