"""What a step's function is given: the run's date and settings, its tables so far, and a place to write."""

import logging
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from nextstay.contracts import contract, contracts
from nextstay.resources import read_sql
from nextstay.settings import Settings
from nextstay.warehouse.files import replacing
from nextstay.warehouse.manifest import Manifest, StepRecord, TableRecord
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import Tables, write_part

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

log = logging.getLogger(__name__)

# Starting a Python task costs a fifth of a second, so many small items share one.
TASKS_PER_CORE = 8

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class PerWorker(Generic[Result]):
    """A value that each Python worker makes once, however many tasks it runs, and keeps until it needs another."""

    make: Callable[[], Result] = field(compare=False)
    identity: uuid.UUID = field(default_factory=uuid.uuid4)

    def get(self) -> Result:
        return _made(self)


@lru_cache(maxsize=1)
def _made(value: PerWorker[Result]) -> Result:
    return value.make()


def spark_schema(table: str) -> StructType:
    return from_arrow_schema(contract(table).arrow_schema, prefer_timestamp_ntz=True)


def read_table(spark: SparkSession, tables: Tables, table: str) -> DataFrame:
    schema = spark_schema(table)
    rows = spark.read.schema(schema).parquet(*tables.files(table))
    if not (overlay := tables.records[table].overlay):
        return rows
    hidden = spark.read.schema(StructType([schema[overlay.column]])).parquet(str(tables.root / overlay.hidden))
    added = spark.read.schema(schema).parquet(str(tables.root / overlay.added))
    return added.unionByName(rows.join(hidden, overlay.column, how="left_anti"))


def run_sql(spark: SparkSession, name: str, frames: dict[str, DataFrame], **parameters: Any) -> DataFrame:
    """Run ``sql/<name>.sql``, which writes a frame as ``{frame}`` and a parameter as ``:parameter``."""
    return spark.sql(read_sql(name), args=parameters, **frames)


@dataclass
class Job:
    """One step of one run. The tables of the step that its function does not write are stored empty."""

    step: str
    warehouse: Warehouse
    run: Manifest
    settings: Settings
    folder: Path
    start_spark: Callable[[], SparkSession]
    record: StepRecord = field(default_factory=StepRecord)
    is_abandoned: Event = field(default_factory=Event)  # Set when a step that runs beside this one has failed.

    @property
    def spark(self) -> SparkSession:
        """Started on first use, so that a step with nothing to do needs no JVM."""
        return self.start_spark()

    @property
    def as_of(self) -> date:
        return self.run.as_of

    @property
    def tables(self) -> Tables:
        """The earlier steps' tables, and those that this one has written."""
        return Tables(self.warehouse.root, self.run.tables | self.record.tables)

    @property
    def previous(self) -> Tables | None:
        """The latest published night that is not dated after this one: where ids that must stay stable come from."""
        runs = self.warehouse.published_runs(until=self.as_of)
        return self.warehouse.tables(runs[-1]) if runs else None

    def read(self, table: str) -> DataFrame:
        return read_table(self.spark, self.tables, table)

    def write(self, table: str, rows: DataFrame | pa.Table) -> None:
        """Store the contract's columns of ``rows``, with the contract's types."""
        if isinstance(rows, pa.Table):
            write_part(self.folder, table, 0, rows)
        else:
            rows.to(spark_schema(table)).write.parquet(str(self.folder / table))
        self.add_written(table)

    def write_sorted(self, table: str, rows: "DuckDBPyRelation", group_rows: int) -> None:
        """As one file. DuckDB streams the rows and spills to disk, so the driver never holds them."""
        with replacing(self.folder / table / "part-00000.parquet") as temporary:
            rows.write_parquet(str(temporary), compression="snappy", row_group_size=group_rows)
        self.add_written(table)

    def add_written(self, table: str) -> None:
        """Record a table whose parts are in place, as after tasks have called ``write_part``."""
        if contract(table).step != self.step:
            raise ValueError(f"schemas/{table}.yaml does not name the step {self.step}")
        files = sorted((self.folder / table).glob("*.parquet"))
        self.record.tables[table] = TableRecord(
            files=[str(file.relative_to(self.warehouse.root)) for file in files],
            rows=sum(pq.read_metadata(file).num_rows for file in files),
        )

    def write_missing_tables(self) -> None:
        for name, table in contracts().items():
            if table.step == self.step and name not in self.record.tables:
                self.write(name, table.arrow_schema.empty_table())

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Call ``function`` on each item in Spark tasks. The results come back to the driver, so keep them small."""
        if self.is_abandoned.is_set():
            raise CancelledError
        if not items:
            return []
        context = self.spark.sparkContext
        task_count = min(len(items), TASKS_PER_CORE * context.defaultParallelism)
        return context.parallelize(items, task_count).map(function).collect()

    def skip(self, method: str, lack: str) -> None:
        """Say that ``method`` did not run, and for lack of what."""
        log.info("Skipped %s: no %s.", method, lack)
        self.record.skipped[method] = lack

    def warn(self, message: str) -> None:
        log.warning(message)
        self.record.warnings.append(message)
