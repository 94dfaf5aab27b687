"""Regrouping rows between tasks: through Spark's shuffle or, when the tasks are threads, through temporary files.

A task is a generator. It yields ``(group, rows)`` to send an Arrow table to the task of that group in the next stage,
and ``(None, result)`` to send something small to the driver. Rows travel as Arrow's own bytes, so the JVM only moves
them, and opens no file of ours.
"""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
import pyarrow as pa

from nextstay.night.job import TASKS_PER_CORE, Job
from nextstay.warehouse.tables import WrittenPart, collecting_parts

Sent = Iterator[tuple[int | None, Any]]
SPOOLED_BYTES = 16 * 2**20


@dataclass
class Stage:
    """Tasks that have run, with their results, and the rows that they sent on."""

    job: Job
    results: list[Any]
    group_count: int
    groups: Any  # An RDD with a partition for each group, or a file for each.

    @classmethod
    def run(cls, job: Job, task: Callable[[Any], Sent], items: Sequence[Any], group_count: int) -> "Stage":
        """A task for each item."""
        if job.workers.are_threads:
            return _in_threads(job, task, items, group_count)
        context = job.spark.sparkContext
        task_count = min(len(items), max(group_count, TASKS_PER_CORE * context.defaultParallelism))
        sent = context.parallelize(items, task_count).flatMap(job.workers.with_same_code(partial(_reporting, task)))
        return _in_spark(job, sent, group_count)

    def then(self, task: Callable[[int, list[pa.Table]], Sent], group_count: int = 0) -> "Stage":
        """A task for each group, which gets its number and its rows in no particular order."""
        if self.job.workers.are_threads:
            items = list(enumerate(self.groups))
            return _in_threads(self.job, lambda item: task(item[0], _read_back(item[1])), items, group_count)
        run = self.job.workers.with_same_code(partial(_reporting, lambda item: task(*item)))
        sent = self.groups.mapPartitionsWithIndex(partial(_on_partition, run, self.group_count))
        stage = _in_spark(self.job, sent, group_count)
        if not group_count:  # The last stage. Spark would keep the shuffles' files until a garbage collection.
            self.groups.cleanShuffleDependencies()
        return stage


def divided(rows: pa.Table, groups: np.ndarray) -> Sent:
    """Send each row to its group."""
    counts = np.bincount(groups)
    if np.count_nonzero(counts) > 1:
        # NumPy has a radix sort for short integers.
        rows = rows.take(np.argsort(groups.astype(np.min_scalar_type(len(counts))), kind="stable"))
    for group, end in enumerate(counts.cumsum()):
        if counts[group]:
            yield group, rows.slice(end - counts[group], counts[group])


def _in_spark(job: Job, sent: Any, group_count: int) -> Stage:
    if job.is_abandoned.is_set():
        raise CancelledError
    if not group_count:
        return Stage(job, _own_results(job, sent.map(itemgetter(1)).collect()), 0, None)
    # The results go to one more partition. Collecting it runs the tasks, and Spark keeps the others for the next stage.
    groups = (
        sent.map(partial(_packed, group_count, codec="zstd")).partitionBy(group_count + 1, int).map(itemgetter(1), True)
    )
    results = job.spark.sparkContext.runJob(groups, list, [group_count])
    return Stage(job, _own_results(job, results), group_count, groups)


def _reporting(task: Callable[[Any], Sent], item: Any) -> Sent:
    """The task, which also tells the driver what it wrote, as the tasks of ``Job.map`` do."""
    with collecting_parts() as parts:
        yield from task(item)
    yield from ((None, part) for part in parts)


def _own_results(job: Job, results: list[Any]) -> list[Any]:
    job.written += [result for result in results if isinstance(result, WrittenPart)]
    return [result for result in results if not isinstance(result, WrittenPart)]


def _on_partition(task: Callable[[Any], Sent], count: int, group: int, blobs: Iterable[bytes]) -> Sent:
    received = list(blobs)  # Spark replaces a Python worker that leaves some of its input unread.
    return task((group, list(map(_unpacked, received)))) if group < count else iter(())


def _packed(results_group: int, sent: tuple[int | None, Any], codec: str | None = None) -> tuple[int, Any]:
    group, rows = sent
    if group is None:
        return results_group, rows
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=codec, use_threads=False)
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_table(rows)
    return group, sink.getvalue().to_pybytes()


def _unpacked(blob: bytes) -> pa.Table:
    return pa.ipc.open_stream(blob).read_all()


def _in_threads(job: Job, task: Callable[[Any], Sent], items: Sequence[Any], group_count: int) -> Stage:
    files = [SpooledTemporaryFile(SPOOLED_BYTES // group_count) for _ in range(group_count)]  # noqa: SIM115
    results, lock = [], threading.Lock()

    def run(item: Any) -> None:
        for group, content in map(partial(_packed, group_count), task(item)):
            with lock:
                if group == group_count:
                    results.append(content)
                else:
                    pickle.dump(content, files[group])

    job.map(run, items)
    return Stage(job, results, group_count, files)


def _read_back(file: Any) -> list[pa.Table]:
    with file:
        end, tables = file.tell(), []
        file.seek(0)
        while file.tell() < end:
            tables.append(_unpacked(pickle.load(file)))
    return tables
