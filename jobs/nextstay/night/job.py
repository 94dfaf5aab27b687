"""What a step's function is given: the tables, settings and facts that it declares, and a place to write."""

import logging
import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

import pyarrow as pa
from pydantic import BaseModel, Field

from nextstay.contracts import contract
from nextstay.night.executor import Executor, choose_executor
from nextstay.night.graph import Step
from nextstay.night.suite_files import SuiteFile, suite_files
from nextstay.night.tasks import Sent, Task
from nextstay.settings import Settings
from nextstay.sources.address_ids import address_key
from nextstay.storage import Location, location
from nextstay.storage.files import delete_folder
from nextstay.warehouse import email_events, ledger
from nextstay.warehouse.dataframes import to_dataframe
from nextstay.warehouse.erasures import Erasures
from nextstay.warehouse.manifest import Manifest, NightSummary, StepRecord, TableRecord
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import FLAGGED_ACCOUNTS, Tables, WrittenPart, collecting_parts, store_part, write_part

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation
    from pyspark.sql import DataFrame, SparkSession

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")
Model = TypeVar("Model", bound=BaseModel)


class Inputs(BaseModel):
    """Where the input tables are, and which of their rows a run must not see."""

    folder: Location | None
    files: dict[str, list[Location]]
    crawled: set[Location]  # Those of the files that a crawl wrote, with our own column names.
    errors: dict[str, str]  # Optional table -> why its files could not be listed.
    known_until: datetime
    erasures: Erasures
    address_key: str = Field("", repr=False)  # Given if addresses serve as members' ids.
    parsed_folder: Location | None = Field(None, exclude=True)  # Where validated rows are kept for later nights.


class GivenRanker(BaseModel):
    trained_as_of: date
    file: str  # Named by its content.
    path: Location = Field(exclude=True)


class GivenLedger(BaseModel):
    """The sends that counted when the run started. A send's members never change, so its id stands for them."""

    send_ids: list[str]
    root: Location = Field(exclude=True)

    def sends(self) -> list[ledger.Send]:
        """In order of date. One that has been voided since is left out, as its files may be gone."""
        counted = {send.send_id: send for send in ledger.sends(Warehouse(self.root)) if not send.voided_at}
        return [counted[send_id] for send_id in self.send_ids if send_id in counted]


class Given(BaseModel):
    """What a step can ask for besides tables and settings."""

    as_of: date
    inputs: Inputs
    taken_down_events: list[str]
    rankers: dict[str, GivenRanker]
    recent_nights: list[NightSummary]
    ledger: GivenLedger
    email_events: str  # What changes when members' answers to emails do. A step that is given it reads them itself.
    suites: list[SuiteFile] = []

    @classmethod
    def of(cls, warehouse: Warehouse, run: Manifest) -> Self:
        files = {table: list(map(location, paths)) for table, paths in run.inputs.items()}
        crawled = {path for paths in files.values() for path in paths if warehouse.is_crawled(path)}
        inputs = Inputs(
            folder=run.input_folder,
            files=files,
            crawled=crawled,
            errors=run.input_errors,
            known_until=run.known_until,
            erasures=warehouse.erasures(),
            address_key=address_key(warehouse, Settings.from_stored(run.settings).inputs),
            parsed_folder=warehouse.area("parsed"),
        )
        rankers = {
            purpose: GivenRanker(trained_as_of=ranker.trained_as_of, file=ranker.file, path=warehouse.file(ranker.file))
            for purpose, ranker in run.pinned.rankers.items()
        }
        return cls(
            as_of=run.as_of,
            inputs=inputs,
            taken_down_events=run.taken_down_events,
            rankers=rankers,
            recent_nights=run.pinned.recent_nights,
            ledger=GivenLedger(send_ids=run.pinned.send_ids, root=warehouse.root),
            email_events=email_events.version(warehouse),
        )


@dataclass
class Job:
    """One step of one run. The declared tables that its function does not write are stored empty."""

    step: Step
    settings: Settings
    given: Given
    upstream: Tables
    previous: Tables  # Empty tables, if there was no previous night.
    folder: Location
    executor: Executor
    record: StepRecord = field(default_factory=StepRecord)
    written: list[WrittenPart] = field(default_factory=list)  # As the tasks have reported them.
    failed_inputs: dict[str, str] = field(default_factory=dict)  # Optional table -> why the ingest gave it up.
    is_abandoned: threading.Event = field(default_factory=threading.Event)  # Set when the night has failed elsewhere.

    @classmethod
    def of(cls, warehouse: Warehouse, run: Manifest, settings: Settings, step: Step, folder: Location) -> Self:
        """A job with what ``step`` declares and nothing else, so that reading anything else is an error."""
        nothing = TableRecord(files=[], rows=0)
        previous = {
            name: each.record if (each := run.pinned.tables.get(name)) else nothing for name in step.reads_previous
        }
        # There can be thousands of input files, and most steps are not given them.
        seen = run if "inputs" in step.given else run.model_copy(update={"inputs": {}})
        tables, given = warehouse.tables(run), Given.of(warehouse, seen)
        if "suites" in step.given:  # As they are now, so that a step can be tried again with a mended one.
            given.suites = suite_files(settings.checks)
        return cls(
            step=step,
            settings=_only(settings, step.settings),
            given=_only(given, step.given),
            upstream=(tables.of_people() if FLAGGED_ACCOUNTS in step.reads else tables).only(step.reads),
            previous=warehouse.tables(run).only(()).with_records(previous),
            folder=folder,
            executor=choose_executor(settings.spark, run).executor,
        )

    @property
    def as_of(self) -> date:
        return self.given.as_of

    @property
    def tables(self) -> Tables:
        """The tables that the step reads, and those that it has written."""
        return self.upstream.with_records(self.record.tables)

    def write(self, table: str, rows: pa.Table) -> None:
        """Store the contract's columns of ``rows``, with the contract's types."""
        self.written.append(write_part(self.folder, table, 0, rows))
        self.add_written(table)

    def write_sorted(self, table: str, rows: "DuckDBPyRelation", group_rows: int) -> None:
        """As one file. DuckDB streams the rows and spills to disk, so the driver never holds them."""
        write = partial(rows.write_parquet, compression="zstd", row_group_size=group_rows)
        self.written.append(store_part(self.folder, table, 0, write))
        self.add_written(table)

    def add_written(self, table: str) -> None:
        """Record a table whose parts are in place, as after tasks have called ``write_part``."""
        if table not in self.step.writes:
            raise ValueError(f"steps/graph.py does not say that the step {self.step.name} writes {table}")
        folder = self.folder / table
        parts = {part.path: part for part in self.written if part.path.parent == folder}
        self.record.tables[table] = self.upstream.record_of(parts.values())

    def add_query(self, table: str, rows: int, sources: Sequence[str]) -> None:
        """Record a table that is its contract's query over ``sources``, which this step has written."""
        records = {name: self.record.tables[name] for name in sources}
        self.record.tables[table] = TableRecord(
            files=[],
            rows=rows,
            digest="".join(record.digest for record in records.values()),
            sources={name: record.files for name, record in records.items()},
        )

    def discard(self, table: str) -> None:
        """Delete what was written of a table."""
        self.record.tables.pop(table, None)
        self.written[:] = [part for part in self.written if part.path.parent != self.folder / table]
        delete_folder(self.folder / table)

    def write_missing_tables(self) -> None:
        for table in self.step.writes:
            if table not in self.record.tables:
                self.write(table, contract(table).arrow_schema.empty_table())

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Call ``function`` on each item, in the executor's tasks. Keep the results small."""
        return self.run_stage(partial(_returning, function), items, 0)[0] if items else []

    def run_stage(self, task: Task, source: Any, group_count: int) -> tuple[list[Any], Any]:
        """As the executor's ``run``. Each task also reports the parts that it stored with ``write_part``."""
        if self.is_abandoned.is_set():
            raise CancelledError
        reports, groups = self.executor.run(partial(_reporting_parts, task), source, group_count)
        self.written += [part for report in reports if isinstance(report, _Written) for part in report]
        return [report for report in reports if not isinstance(report, _Written)], groups

    def skip(self, method: str, lack: str) -> None:
        """Say that ``method`` did not run, and for lack of what."""
        log.info("Skipped %s: no %s.", method, lack)
        self.record.skipped[method] = lack

    def warn(self, message: str) -> None:
        log.warning(message)
        self.record.warnings.append(message)


def _only(model: Model, names: Collection[str]) -> Model:
    """A copy on which every other field raises AttributeError."""
    copy = model.model_copy()
    for name in type(model).model_fields.keys() - names:
        del copy.__dict__[name]
    return copy


def _returning(function: Callable[[Item], Result], item: Item) -> Sent:
    yield None, function(item)


class _Written(list[WrittenPart]):
    """Tells a task's report of its parts from its own results."""


def _reporting_parts(task: Task, item: Any) -> Sent:
    with collecting_parts() as parts:
        yield from task(item)
    yield None, _Written(parts)


def read_table(spark: "SparkSession", tables: Tables, table: str) -> "DataFrame":
    """A run's table as a Spark DataFrame, for analysts who work in Spark."""
    return to_dataframe(spark, contract(table).arrow_schema, tables.pieces(table))
