"""Where things lie in a warehouse, which is a folder or a prefix in a bucket."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from nextstay.errors import NextstayError
from nextstay.storage import Location, is_within, location
from nextstay.storage.files import delete_folder, delete_temporary_files
from nextstay.storage.locks import WAIT_SECONDS, Lock, lock
from nextstay.warehouse.manifest import Manifest

# What lives beside the runs, untouched by retention.
Area = Literal[
    "crawl",
    "deliveries",
    "email_events",
    "erasing",
    "fetched",
    "ledger",
    "optouts",
    "parsed",
    "pushes",
    "rankers",
    "reports",
    "updating",
]
# The locks that a command can hold for hours while all is well.
LONG_WORK = ("crawl", "deliveries", "steps")
LONG_WAIT_SECONDS = 6 * 3600


class Layout:
    def __init__(self, root: Location | str) -> None:
        self.root = resolved_root(root)

    def area(self, name: Area) -> Location:
        """The folder, which may not exist yet, of something that outlives runs."""
        return self.root / name

    def lock(self, name: str) -> Lock:
        """A lock across processes and threads, which its holder can take again. It is released if that dies."""
        is_long = name.partition("/")[0] in LONG_WORK
        return lock(self.root / "locks" / f"{name}.lock", LONG_WAIT_SECONDS if is_long else WAIT_SECONDS)

    def file(self, name: str) -> Location:
        """Where a file that a manifest names lies."""
        return self.root / name

    def is_crawled(self, path: Location) -> bool:
        return is_within(path, self.area("crawl"))

    def report_path(self, run: Manifest) -> Location:
        return self.area("reports") / run.run_id / "report.html"

    def delete_report(self, run: Manifest) -> None:
        delete_folder(self.report_path(run).parent)

    def update_folder(self, run_id: str) -> Location:
        return self.root / "data" / run_id

    @contextmanager
    def updating(self) -> Iterator[Location]:
        """An empty folder to make an update in. The caller holds the lock update."""
        delete_folder(self.area("updating"))
        try:
            yield self.area("updating") / uuid.uuid4().hex[:6]  # An update that froze may wake and write to its own.
        finally:
            delete_folder(self.area("updating"))

    def parquet_files(self) -> list[Location]:
        """Every file that can hold a member's rows."""
        return [
            path for folder in ("data", "email_events", "ledger") for path in (self.root / folder).rglob("*.parquet")
        ]

    def delete_old_step_records(self) -> None:
        """Release 0.1 left a copy of each step's record, with its warnings, beside its tables. Nothing reads those."""
        for path in (self.root / "data").glob("*/*/step.json"):
            path.unlink()

    def delete_leftovers(self) -> None:
        """What killed writers left. The caller holds the locks update, ledger and runs."""
        delete_folder(self.area("updating"))
        for folder in ("data", "ledger"):
            delete_temporary_files(self.root / folder)
        with self.lock("optouts"):
            delete_temporary_files(self.area("optouts"))
            delete_temporary_files(self.area("email_events"))

    def keeps_old_versions(self) -> bool:
        """Whether the bucket's versioning may keep what we replace and delete. Google's store does not tell."""
        marker = self.root / "warehouse.json"
        return not isinstance(marker, Path) and bool(marker.stat().version.version)


def resolved_root(root: Location | str) -> Location:
    folder = location(root).resolve()
    if pattern := re.search(r"[*?\[\]{}\\]", str(folder)):
        raise NextstayError(
            f"{folder} holds {pattern[0]}, which Spark and DuckDB read as a pattern. Rename the folder."
        )
    return folder
