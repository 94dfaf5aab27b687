"""What a run under way stores: its steps' attempts, and the folders that they write to."""

import hashlib
import uuid
from datetime import UTC, datetime
from pathlib import Path

from nextstay.errors import NextstayError
from nextstay.storage import Location, find
from nextstay.storage.files import delete_folder, write_bytes, write_text
from nextstay.storage.locks import Lock
from nextstay.warehouse.manifest import StepAttempt, StepRecord
from nextstay.warehouse.retention import Retention

DISCARDED = "A member was erased while this run was under way, so it is discarded. Run again."


class Attempts(Retention):
    def lock_step(self, key: str) -> Lock:
        """Held while a step works, so that two runs that need the same result share the work.

        Keys share a few thousand files, so that those need never be deleted.
        """
        return self.lock(f"steps/{key[:3]}")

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

    def delete_attempt(self, run_id: str, step: str) -> None:
        """The step then counts as not yet begun."""
        with self.lock("runs"):
            (self._attempts_folder(run_id) / f"{step}.json").unlink(missing_ok=True)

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

    def keep_copy(self, name: str, content: bytes) -> str:
        """Store a file for as long as a run pins it, and return its path within the warehouse."""
        file = f"data/{hashlib.sha256(content).hexdigest()[:16]}/{name}"
        write_bytes(self.file(file), content)
        return file
