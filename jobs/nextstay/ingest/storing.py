"""Storing a table's judged rows, and dividing them between the table and rejected_rows.

The files are parsed once. The counts, the table and its rejects all come from the stored result.
"""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from nextstay.ingest.quoting import literal
from nextstay.inputs.layout import damaged_file
from nextstay.night.job import Job
from nextstay.warehouse.contracts import contract
from nextstay.warehouse.tables import write_part

# Up to here, setting up a Spark write costs more than moving the rows through the driver.
SMALL_TABLE_ROWS = 200_000
SMALL_TABLE_BYTES = 32 * 2**20
ROWS_PER_FILE = 1_000_000  # A task holds one file in memory.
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

    def frame(self, job: Job) -> DataFrame:
        return job.spark.read.schema(self.schema).parquet(str(self.folder))

    def used_frame(self, job: Job) -> DataFrame:
        return self.frame(job).where("_reason IS NULL")

    def used_arrow(self) -> pa.Table:
        return pq.read_table(self.files, filters=pc.field("_reason").is_null(), partitioning=None)

    def write_used(self, job: Job) -> None:
        """Arrow copies columns several times as fast as Spark copies rows, so each task copies one file with it."""
        copy, parts = partial(_copy_used, job.folder, self.table), list(enumerate(self.files))
        if self.is_small:
            copy(*parts)
        else:
            job.map(copy, parts)
        job.add_written(self.table)

    def write_rejects(self, job: Job, part: int) -> None:
        if self.is_small:
            rows = pq.read_table(self.files, filters=pc.field("_reason").is_valid(), partitioning=None)
            rows = rows.rename_columns(REJECT_COLUMNS).append_column("table_name", pa.repeat(self.table, len(rows)))
            write_part(job.folder, "rejected_rows", part, rows)
        else:
            renamed = [f"{ours} AS {name}" for ours, name in REJECT_COLUMNS.items()]
            rejects = self.frame(job).where("_reason IS NOT NULL")
            rejects = rejects.selectExpr(f"{literal(self.table)} AS table_name", *renamed)
            rejects.write.parquet(str(job.folder / "rejected_rows"), mode="append")
        job.add_written("rejected_rows")


def _copy_used(step_folder: Path, table: str, part: tuple[int, Path]) -> None:
    columns, is_used = contract(table).arrow_schema.names, pc.field("_reason").is_null()
    write_part(step_folder, table, part[0], pq.read_table(part[1], columns=columns, filters=is_used, partitioning=None))


def store_judged(table: str, rows: DataFrame, folder: Path, count: int, size: int) -> Judged:
    """``count`` and ``size`` are the rows and bytes of the table's files."""
    is_small = count <= SMALL_TABLE_ROWS and size <= SMALL_TABLE_BYTES
    try:
        if is_small:
            folder.mkdir(parents=True)
            pq.write_table(rows.toArrow(), folder / "rows.parquet")
        else:
            # Read once and deleted, so not worth the time that dictionaries take.
            writer = rows.write.option("maxRecordsPerFile", ROWS_PER_FILE).option("parquet.enable.dictionary", False)
            writer.parquet(str(folder), compression="snappy")
    except (PySparkException, Py4JJavaError) as error:
        if damaged := re.search(r"\[FAILED_READ_FILE.*?file:/*(/\S+?)\.\s", str(error)):
            raise damaged_file(table, Path(unquote(damaged[1]))) from None
        raise
    return Judged(table, folder, rows.schema, is_small)
