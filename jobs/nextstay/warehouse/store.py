"""The warehouse, in a folder or a bucket: its layout, its runs and the pointer to the live one."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Literal, Self

from nextstay.errors import NextstayError
from nextstay.storage import Location, find, is_within, location
from nextstay.storage.files import delete_folder, delete_temporary_files, move_folder, write_bytes, write_text
from nextstay.storage.locks import Lock, lock, require_conditional_writes
from nextstay.warehouse.manifest import FORMAT_VERSION, Manifest, Pinned, StepAttempt, StepRecord, ViewedRuns
from nextstay.warehouse.overlays import moved
from nextstay.warehouse.rankers import delete_rankers
from nextstay.warehouse.retention import UNFINISHED_RUN_LIFETIME, runs_to_keep
from nextstay.warehouse.tables import Tables

# What lives beside the runs, untouched by retention.
Area = Literal["crawl", "deliveries", "fetched", "ledger", "optouts", "rankers", "reports", "updating"]
DISCARDED = "A member was erased while this run was under way, so it is discarded. Run again."


class Warehouse:
    def __init__(self, root: Location | str) -> None:
        """Open an existing warehouse."""
        self.root = _root(root)
        marker = self.root / "warehouse.json"
        if not marker.exists():
            raise NextstayError(f"{self.root} is not a warehouse. Check the path, or make one with `nextstay run`.")
        if (version := self.format_version()) not in range(1, FORMAT_VERSION + 1):
            raise NextstayError(
                f"{self.root} has format version {version} and this nextstay reads up to version {FORMAT_VERSION}. "
                "Install the release that wrote it, or a later one."
            )

    @classmethod
    def create(cls, root: Location | str) -> Self:
        """Open the warehouse, making it first if the folder is new or empty."""
        folder = _root(root)
        marker = folder / "warehouse.json"
        # Listed before the marker is looked for, so that two first runs at once both succeed.
        is_occupied = folder.is_dir() and any(not path.name.startswith((".", "lost+")) for path in folder.iterdir())
        if not marker.exists():
            if is_occupied:
                raise NextstayError(f"{folder} holds other files and is not a warehouse. Name a new or empty folder.")
            require_conditional_writes(folder)
            if isinstance(folder, Path):
                folder.mkdir(parents=True, exist_ok=True)
                folder.chmod(folder.stat().st_mode & ~0o007)
            write_text(marker, json.dumps({"format_version": FORMAT_VERSION}))
        return cls(folder)

    def format_version(self) -> int:
        return json.loads((self.root / "warehouse.json").read_bytes())["format_version"]

    def mark_upgraded(self) -> None:
        write_text(self.root / "warehouse.json", json.dumps({"format_version": FORMAT_VERSION}))

    def area(self, name: Area) -> Location:
        """The folder, which may not exist yet, of something that outlives runs."""
        return self.root / name

    def lock(self, name: str) -> Lock:
        """A lock across processes and threads, which its holder can take again. It is released if that dies."""
        return lock(self.root / "locks" / f"{name}.lock")

    def lock_step(self, key: str) -> Lock:
        """Held while a step works, so that two runs that need the same result share the work.

        Keys share a few thousand files, so that those need never be deleted.
        """
        return self.lock(f"steps/{key[:3]}")

    def new_step_folder(self, key: str, step: str) -> Location:
        """Each attempt has a folder of its own, since a published run may use an earlier one's. Those that no run
        uses are deleted. The caller holds the step's lock."""
        earlier = find(self.root / "data" / key, "*/")
        in_use = {Path(file).parts[1:3] for file in self._files_in_use()} if earlier else set()
        for folder in earlier:
            if (key, folder.name) not in in_use:
                delete_folder(folder)
        return self.root / "data" / key / f"{step}-{uuid.uuid4().hex[:6]}"

    def new_fetched_folder(self) -> Location:
        """For the rows of a night's queries. No two nights share a name, so neither takes the other's ingest."""
        self._delete_fetched()
        return self.area("fetched") / f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}"

    def _delete_fetched(self) -> None:
        """Those of published runs, and of runs that were given up or killed as they started."""
        folders: list[Location] = [*self.area("fetched").glob("*")]
        if folders:
            published = {run.fetched for run in self.runs() if run.published_at}
            oldest = f"{datetime.now(UTC) - UNFINISHED_RUN_LIFETIME:%Y%m%dT%H%M%S}"
            for folder in (folder for folder in folders if folder.name in published or folder.name < oldest):
                delete_folder(folder)

    def begin_step(self, run_id: str, step: str, key: str) -> StepRecord | None:
        """Note that the step has begun. If a kept run has a result with this key, that becomes this run's too."""
        with self.lock("runs"):  # Or retention could delete the result in between.
            found = (record for run in self.runs() for record in run.steps.values() if record.key == key)
            record = next((each.model_copy(update={"is_reused": True}) for each in found), None)
            self.save_attempt(run_id, step, StepAttempt(key=key, record=record))
        return record

    def save_attempt(self, run_id: str, step: str, attempt: StepAttempt) -> None:
        """Each step has a file of its own until publication, so that steps on several workers lose nothing."""
        with self.lock("runs"):
            if not self._manifest_path(run_id).exists():
                raise NextstayError(DISCARDED)
            write_text(self._attempts_folder(run_id) / f"{step}.json", attempt.model_dump_json())

    def attempts(self, run_id: str) -> dict[str, StepAttempt]:
        """The steps that an unpublished run has begun."""
        attempts = {}
        for path in find(self._attempts_folder(run_id), "*.json"):
            with suppress(FileNotFoundError):  # The run has just been published.
                attempts[path.stem] = StepAttempt.model_validate_json(path.read_bytes())
        return attempts

    def keep_copy(self, name: str, content: bytes) -> str:
        """Store a file for as long as a run pins it, and return its path within the warehouse."""
        file = f"data/{hashlib.sha256(content).hexdigest()[:16]}/{name}"
        write_bytes(self.file(file), content)
        return file

    def file(self, name: str) -> Location:
        """Where a file that a manifest names lies."""
        return self.root / name

    def is_crawled(self, path: Location) -> bool:
        return is_within(path, self.area("crawl"))

    def report_path(self, run: Manifest) -> Location:
        return self.area("reports") / run.run_id / "report.html"

    def delete_report(self, run: Manifest) -> None:
        delete_folder(self.report_path(run).parent)

    def save(self, run: Manifest) -> None:
        write_text(self._manifest_path(run.run_id), run.model_dump_json(indent=1))

    def run(self, run_id: str) -> Manifest:
        path = self._manifest_path(run_id)
        if not path.exists():
            kept = ", ".join(run.run_id for run in self.runs()) or "none"
            raise NextstayError(f"{self.root} has no run {run_id!r}. The runs that it keeps: {kept}.")
        return self._read(path)

    def runs(self) -> list[Manifest]:
        """Every kept run, published or not, oldest first. A night's updates follow it."""
        runs = []
        for path in (self.root / "runs").glob("*.json"):
            with suppress(FileNotFoundError):  # Readers take no lock, so it may just have expired.
                runs.append(self._read(path))
        return sorted(runs, key=lambda run: (run.as_of, run.published_at or run.started_at, run.updated_at))

    def published_runs(self, until: date = date.max) -> list[Manifest]:
        """The published nights that stand: no updates, and none that was rolled back."""
        nights = [run for run in self.runs() if run.published_at and not run.update and not run.is_rolled_back]
        return [run for run in nights if run.as_of <= until]

    def add_run(self, run: Manifest) -> None:
        with self.lock("runs"):
            if self._manifest_path(run.run_id).exists() and self.run(run.run_id).published_at:
                raise NextstayError(f"A published run has the id {run.run_id}. Give each attempt its own --run-id.")
            delete_folder(self._attempts_folder(run.run_id))
            self.save(run)

    def live_run_id(self) -> str | None:
        pointer = self.root / "current.json"
        return json.loads(pointer.read_bytes())["run_id"] if pointer.exists() else None

    def live_run(self) -> Manifest:
        run_id = self.live_run_id()
        if run_id is None:
            raise NextstayError(f"{self.root} has no published run yet. Publish one with `nextstay run`.")
        return self.run(run_id)

    def live_night(self) -> Manifest:
        """The live run without its updates."""
        return self.run(self.live_run().night_run_id)

    def tables(self, run: Manifest) -> Tables:
        return Tables(self.root, run.tables)

    def publish(self, run: Manifest, keep_runs: int) -> bool:
        """Point readers at an audited run, unless a later date is live. Returns whether it became the live run."""
        with self.lock("runs"):
            if run.erasure_count != len(self.erasures()):
                self.discard_unpublished_runs()
                raise NextstayError(DISCARDED)
            run.published_at, run.pinned = datetime.now(UTC), Pinned()
            self.save(run)
            delete_folder(self._attempts_folder(run.run_id))
            is_newest = self.live_run_id() is None or self.live_run().as_of <= run.as_of
            if is_newest:
                self._point_at(run)
            self._expire(keep_runs, spare=run.run_id)
        return is_newest

    def roll_back(self, run_id: str | None) -> Manifest:
        """Point readers at this run or, by default, at the last state of the night before the live one."""
        with self.lock("runs"):
            published = [run for run in self.runs() if run.published_at]
            if run_id is None:
                nights = [run.night_run_id for run in published]
                standing = {run.run_id for run in self.published_runs()}
                before = published[: nights.index(self.live_run().night_run_id)]
                if not (earlier := [run for run in before if run.night_run_id in standing]):
                    raise NextstayError("No earlier night is kept, so there is nothing to roll back to.")
                run_id = earlier[-1].run_id
            if not (target := self.run(run_id)).published_at:
                raise NextstayError(f"Run {run_id} was never published. `nextstay status` lists those that were.")
            self._point_at(target)
            position = [run.night_run_id for run in published].index(target.night_run_id)
            for run in published[position:]:
                run.is_rolled_back = run.night_run_id != target.night_run_id
                self.save(run)
        return target

    def erasures(self) -> list[str]:
        """The SHA-256 of each erased member's id."""
        path = self.root / "erasures.txt"
        return path.read_text(encoding="utf-8").split() if path.exists() else []

    def add_erasures(self, member_ids: list[str]) -> None:
        hashes = {hashlib.sha256(member_id.encode()).hexdigest() for member_id in member_ids}
        write_text(self.root / "erasures.txt", "\n".join(sorted({*self.erasures(), *hashes})))

    def parquet_files(self) -> list[Location]:
        """Every file that can hold a member's rows."""
        return [path for folder in ("data", "ledger") for path in (self.root / folder).rglob("*.parquet")]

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

    def keeps_old_versions(self) -> bool:
        """Whether the bucket's versioning keeps what we replace and delete."""
        marker = self.root / "warehouse.json"
        return not isinstance(marker, Path) and marker.is_versioned()

    @contextmanager
    def updating(self) -> Iterator[Location]:
        """An empty folder to make an update in. The caller holds the lock update."""
        delete_folder(self.area("updating"))
        try:
            yield self.area("updating") / uuid.uuid4().hex[:6]  # An update that froze may wake and write to its own.
        finally:
            delete_folder(self.area("updating"))

    def update_folder(self, run_id: str) -> Location:
        return self.root / "data" / run_id

    def publish_update(self, run: Manifest, overlays: Location, built_on: str, keep_runs: int) -> bool:
        """Move an audited update's files to its folder and point readers at it, if ``built_on`` is still live."""
        assert run.update
        with self.lock("runs"):
            if self.live_run_id() != built_on:
                return False
            move_folder(overlays, folder := self.update_folder(run.run_id))
            step, ends = run.steps["update"], [self.tables(run).name_of(end) for end in (overlays, folder)]
            step.tables = {table: moved(record, *ends) for table, record in step.tables.items()}
            run.update.published_at = datetime.now(UTC)
            self.save(run)
            self._point_at(run)
            self._expire(keep_runs, spare=built_on)
        return True

    def viewed_runs(self) -> ViewedRuns:
        path = self.root / "views.json"
        return ViewedRuns.model_validate_json(path.read_bytes()) if path.exists() else ViewedRuns()

    def note_viewed_runs(self, run_ids: list[str], digest: str) -> None:
        write_text(self.root / "views.json", ViewedRuns(run_ids=run_ids, digest=digest).model_dump_json())

    def _point_at(self, run: Manifest) -> None:
        # The time gives each move its own ETag in a bucket, also one back to an earlier run.
        pointer = {"run_id": run.run_id, "moved_at": datetime.now(UTC).isoformat()}
        write_text(self.root / "current.json", json.dumps(pointer))

    def _expire(self, keep_runs: int, spare: str) -> None:
        self._delete_fetched()
        runs = self.runs()
        kept = {spare, *self.viewed_runs().run_ids, *runs_to_keep(runs, self.live_run(), keep_runs)}
        self._delete([run for run in runs if run.run_id not in kept])

    def discard_unpublished_runs(self) -> None:
        """After an erasure none of them can be published, and their half-written files cannot be rewritten."""
        self._delete([run for run in self.runs() if not run.published_at])
        delete_folder(self.area("fetched"))

    def _delete(self, runs: list[Manifest]) -> None:
        """Also deletes every file that no kept run lists."""
        for run in runs:
            if run.is_rolled_back:  # Without the manifest, nothing would say that they are not to be trusted.
                delete_rankers(self.area("rankers"), run)
            delete_folder(self._attempts_folder(run.run_id))
            self._manifest_path(run.run_id).unlink()
            self.delete_report(run)
        in_use = {Path(file).parts[1] for file in self._files_in_use()}
        in_use |= {attempt.key for run in self.runs() for attempt in self.attempts(run.run_id).values()}
        for folder in (self.root / "data").glob("*"):
            if folder.name not in in_use:
                delete_folder(folder)

    def _files_in_use(self) -> list[str]:
        with self.lock("runs"):
            runs = self.runs()
        listed = [
            file for run in runs for step in run.steps.values() for t in step.tables.values() for file in t.all_files
        ]
        return listed + [file for run in runs for file in run.pinned.files]

    def _read(self, path: Location) -> Manifest:
        run = Manifest.model_validate_json(path.read_bytes())
        if not run.published_at:
            run.steps |= {step: each.record for step, each in self.attempts(run.run_id).items() if each.record}
        return run

    def _attempts_folder(self, run_id: str) -> Location:
        return self._manifest_path(run_id).with_suffix(".steps")

    def _manifest_path(self, run_id: str) -> Location:
        if Path(run_id).name != run_id:
            raise NextstayError(f"{run_id!r} is not a run id: it must not hold a slash.")
        return self.root / "runs" / f"{run_id}.json"


def _root(root: Location | str) -> Location:
    folder = location(root).resolve()
    if pattern := re.search(r"[*?\[\]{}\\]", str(folder)):
        raise NextstayError(
            f"{folder} holds {pattern[0]}, which Spark and DuckDB read as a pattern. Rename the folder."
        )
    return folder
