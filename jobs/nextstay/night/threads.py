"""Running a stage in the pool of threads. The rows that it sends on wait in temporary files."""

import threading
from collections.abc import Sequence
from tempfile import SpooledTemporaryFile
from typing import Any

import pyarrow as pa

from nextstay.memory import keep_freed_memory
from nextstay.night.tasks import Task
from nextstay.pool import in_threads

SPOOLED_BYTES = 16 * 2**20


class FileGroups:
    def __init__(self, count: int) -> None:
        self.files = [SpooledTemporaryFile(SPOOLED_BYTES // count) for _ in range(count)]  # noqa: SIM115
        self._writing = threading.Lock()

    def add(self, group: int, rows: pa.Table) -> None:
        with self._writing, pa.ipc.new_stream(self.files[group], rows.schema) as stream:
            stream.write_table(rows)

    def take(self, group: int) -> list[pa.Table]:
        with self.files[group] as file:
            end, tables = file.tell(), []
            file.seek(0)
            while file.tell() < end:
                tables.append(pa.ipc.open_stream(file).read_all())
        return tables

    def close(self) -> None:
        for file in self.files:
            file.close()


class ThreadExecutor:
    def run(self, task: Task, source: Sequence[Any] | FileGroups, group_count: int) -> tuple[list[Any], FileGroups]:
        """The tasks' results in the order of the source, and the rows that they sent on."""
        keep_freed_memory()
        groups = FileGroups(group_count)

        def run_task(number: int) -> list[Any]:
            results = []
            for group, sent in task(
                (number, source.take(number)) if isinstance(source, FileGroups) else source[number]
            ):
                if group is None:
                    results.append(sent)
                else:
                    groups.add(group, sent)
            return results

        count = len(source.files if isinstance(source, FileGroups) else source)
        return [result for results in in_threads(run_task, range(count)) for result in results], groups
