"""Storing a table's judged rows, and dividing them between the table and rejected_rows.

Spark parses the files once. The counts, the table and its rejects all come from the stored result.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from nextstay.contracts import contract
from nextstay.night.job import Job
from nextstay.sources.layout import damaged_file
from nextstay.sources.text import path_list
from nextstay.warehouse.files import replacing
from nextstay.warehouse.tables import ROWS_PER_SMALL_GROUP, write_part

# Up to here, setting up a Spark write costs more than moving the rows through the driver.
SMALL_TABLE_ROWS = 200_000
SMALL_TABLE_BYTES = 32 * 2**20
ROWS_PER_FILE = 1_000_000  # A task holds one file in memory.
PARTS_PER_TABLE = 100_000
REJECT_COLUMNS = {"_file": "file", "_reason": "reason", "_cells": "row_values"}


@dataclass(frozen=True)
class Judged:
    table: str
    folder: Path
    schema: StructType
    is_small: bool

    @property
    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.parquet"))

    @property
    def for_duckdb(self) -> str:
        """What a query's FROM takes."""
        return f"read_parquet({path_list(self.files)}, hive_partitioning = false)"

    def frame(self, job: Job) -> DataFrame:
        return job.spark.read.schema(self.schema).parquet(str(self.folder))

    def used_arrow(self) -> pa.Table:
        return pq.read_table(self.files, filters=pc.field("_reason").is_null(), partitioning=None)

    def map(self, job: Job, function: Callable[[tuple[int, Path]], None]) -> None:
        """Call it with each file and its number. Arrow copies columns several times as fast as Spark copies rows."""
        if self.is_small:
            for part in enumerate(self.files):
                function(part)
        else:
            job.map(function, list(enumerate(self.files)))

    def with_rows(self, rows: DataFrame) -> Self:
        """After adding these to its files."""
        _store(rows.select(self.schema.names), self.folder, self.is_small)
        return self

    def write_rejects(self, job: Job, number: int) -> None:
        """``number`` keeps this table's parts apart from other tables'."""
        self.map(job, partial(_copy_rejects, job.folder, self.table, number * PARTS_PER_TABLE))
        job.add_written("rejected_rows")


def write_used(job: Job, judged: Judged) -> None:
    judged.map(job, partial(_copy_used, job.folder, judged.table))
    job.add_written(judged.table)


def _copy_rejects(step_folder: Path, table: str, first_part: int, part: tuple[int, Path]) -> None:
    is_rejected = pc.field("_reason").is_valid()
    if len(rows := pq.read_table(part[1], columns=list(REJECT_COLUMNS), filters=is_rejected, partitioning=None)):
        rows = rows.rename_columns(REJECT_COLUMNS).append_column("table_name", pa.repeat(table, len(rows)))
        write_part(step_folder, "rejected_rows", first_part + part[0], rows)


def _copy_used(step_folder: Path, table: str, part: tuple[int, Path]) -> None:
    columns, is_used = contract(table).arrow_schema.names, pc.field("_reason").is_null()
    rows = pq.read_table(part[1], columns=columns, filters=is_used, partitioning=None)
    if "member_id" in columns:
        write_part(step_folder, table, part[0], rows.sort_by("member_id"), ROWS_PER_SMALL_GROUP)
    else:
        write_part(step_folder, table, part[0], rows)


def store_judged(table: str, rows: DataFrame, folder: Path, count: int, size: int) -> Judged:
    """``count`` and ``size`` are the rows and bytes of the table's files."""
    is_small = count <= SMALL_TABLE_ROWS and size <= SMALL_TABLE_BYTES
    try:
        _store(rows, folder, is_small)
    except (PySparkException, Py4JJavaError) as error:
        if damaged := re.search(r"\[FAILED_READ_FILE.*?file:/*(/\S+?)\.\s", str(error)):
            raise damaged_file(table, Path(unquote(damaged[1]))) from None
        raise
    return Judged(table, folder, rows.schema, is_small)


def _store(rows: DataFrame, folder: Path, is_small: bool) -> None:
    if is_small:
        with replacing(folder / f"rows-{len(list(folder.glob('*.parquet')))}.parquet") as draft:
            pq.write_table(rows.toArrow(), draft)
    else:
        # Read once and deleted, so not worth the time that dictionaries and statistics take.
        options = {"parquet.enable.dictionary": False, "parquet.column.statistics.enabled": False}
        writer = rows.write.options(maxRecordsPerFile=ROWS_PER_FILE, **options)
        writer.parquet(str(folder), mode="append", compression="snappy")
