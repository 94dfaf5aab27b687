"""Running a stage in Spark. It takes only DataFrame calls, so a classic cluster and Spark Connect are the same code.

Rows travel as Arrow's own bytes, so the JVM only moves them, and opens no file of ours.
"""

import gc
import pickle
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any
from zipimport import zipimporter

import pyarrow as pa
from threadpoolctl import threadpool_limits

from nextstay.errors import NextstayError
from nextstay.memory import keep_freed_memory
from nextstay.night.spark_session import start_spark
from nextstay.night.tasks import Task
from nextstay.night.versions import loaded_code_version
from nextstay.settings import SparkSettings
from nextstay.storage.credentials import Access
from nextstay.storage.ipc import packed, unpacked

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# Starting a Python task takes a while, so many small items share one.
TASKS_PER_CORE = 8
MOST_CORES = 4096
# What tasks yield: a group's number with packed rows, or TO_DRIVER with a task's number and its pickled results.
SENT = "id long, blob binary"
TO_DRIVER = -1


@dataclass(frozen=True)
class FrameGroups:
    sent: "DataFrame"
    count: int

    def regrouped(self) -> "DataFrame":
        """With each group in one partition. Even a group that was sent nothing has a row, and so gets its task."""
        markers = self.sent.sparkSession.range(self.count, numPartitions=1).selectExpr("id", "binary(NULL) AS blob")
        return self.sent.where(f"id != {TO_DRIVER}").union(markers).repartition(self.count, "id")

    def close(self) -> None:
        if self.count:
            with suppress(Exception):  # Spark may have died, and that error is the one to report.
                self.sent.unpersist()


@dataclass(frozen=True)
class SparkExecutor:
    settings: SparkSettings
    is_cluster: bool = False

    def run(self, task: Task, source: Sequence[Any] | FrameGroups, group_count: int) -> tuple[list[Any], FrameGroups]:
        """The tasks' results in the order of the source, and the rows that they sent on."""
        spark = start_spark(self.settings)
        from pyspark import StorageLevel
        from pyspark.errors import AnalysisException

        if isinstance(source, FrameGroups):
            rows, items = source.regrouped(), None
        else:
            rows, items = spark.range(len(source), numPartitions=_task_count(spark, len(source))), list(source)
        sent = rows.mapInArrow(
            partial(_run_partition, loaded_code_version(), Access.of_this_process(), task, items), SENT
        )
        groups = FrameGroups(sent, group_count)
        if group_count:
            with suppress(AnalysisException):  # Serverless clusters refuse this, and run the tasks again instead.
                sent.persist(StorageLevel.DISK_ONLY)
        try:
            reports = dict(pickle.loads(row.blob) for row in sent.where(f"id = {TO_DRIVER}").collect())
        except BaseException:
            groups.close()
            raise
        return [result for number in sorted(reports) for result in reports[number]], groups


def _task_count(spark: "SparkSession", item_count: int) -> int:
    if item_count <= TASKS_PER_CORE:
        return max(1, item_count)
    # Spark Connect does not tell how many cores there are, but a range gets a partition for each.
    [[last_partition]] = spark.range(MOST_CORES).selectExpr("spark_partition_id()").tail(1)
    return min(item_count, TASKS_PER_CORE * (last_partition + 1))


def _run_partition(
    code_version: str, access: Access, task: Task, items: list[Any] | None, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    if loaded_code_version() != code_version:
        raise NextstayError(
            f"An executor has nextstay {loaded_code_version()}, and the driver {code_version}. "
            "Install the same wheel on both."
        )
    access.adopt()
    _prepare_worker()
    with threadpool_limits(1, "blas"):
        for number, item in _groups(batches) if items is None else _items(batches, items):
            results = []
            for group, sent in task(item):
                if group is None:
                    results.append(sent)
                else:
                    yield _row(group, packed(sent, "zstd"))
            yield _row(TO_DRIVER, pickle.dumps((number, results)))


@cache
def _prepare_worker() -> None:
    keep_freed_memory()
    import_module("scipy.linalg")  # It has a BLAS of its own, which must be loaded before its threads can be limited.
    # Between tasks PySpark searches all objects for cycles, and has each importer of a zip file read it again. That
    # takes longer than a small task. Python makes a new importer if it needs one.
    gc.freeze()
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            del sys.path_importer_cache[path]


def _items(batches: Iterable[pa.RecordBatch], items: list[Any]) -> list[tuple[int, Any]]:
    return [(number, items[number]) for batch in batches for number in batch["id"].to_pylist()]


def _groups(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Any]]:
    """A partition can hold several groups. Each stays compressed until its turn."""
    blobs = defaultdict(list)
    for batch in batches:
        for number, blob in zip(batch["id"].to_pylist(), batch["blob"].to_pylist(), strict=True):
            blobs[number].append(blob)
    for number in sorted(blobs):
        yield number, (number, [unpacked(blob) for blob in blobs.pop(number) if blob])


def _row(number: int, blob: bytes) -> pa.RecordBatch:
    return pa.record_batch({"id": pa.array([number], pa.int64()), "blob": pa.array([blob], pa.binary())})
