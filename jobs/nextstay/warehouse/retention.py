"""Which runs a warehouse keeps, and deleting the others with their files."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from nextstay.storage import Location
from nextstay.storage.files import delete_folder
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.rankers import delete_rankers
from nextstay.warehouse.runs import Runs
from nextstay.warehouse.under_way import dead_nights

# An unpublished run may be under way or waiting for a retry; after this long it is given up.
UNFINISHED_RUN_LIFETIME = timedelta(days=3)


class Retention(Runs):
    def discard_unpublished_runs(self) -> None:
        """After an erasure none of them can be published, and their half-written files cannot be rewritten."""
        self._delete([run for run in self.runs() if not run.published_at])
        delete_folder(self.area("fetched"))
        delete_folder(self.area("parsed"))

    def _expire(self, keep_runs: int, spare: str) -> None:
        self._delete_fetched()
        runs = self.runs()
        kept = {spare, *self.viewed_runs().run_ids, *runs_to_keep(runs, self.live_run(), keep_runs)}
        kept |= {run.run_id for run in self.undone_runs()}
        self._delete([run for run in runs if run.run_id not in kept])
        for note in dead_nights(self.root):
            if note.started_at < datetime.now(UTC) - UNFINISHED_RUN_LIFETIME:
                note.path.unlink(missing_ok=True)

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

    def _delete_fetched(self) -> None:
        """Those of published runs, and of runs that were given up or killed as they started."""
        folders: list[Location] = [*self.area("fetched").glob("*")]
        if folders:
            published = {run.fetched for run in self.runs() if run.published_at}
            oldest = f"{datetime.now(UTC) - UNFINISHED_RUN_LIFETIME:%Y%m%dT%H%M%S}"
            for folder in (folder for folder in folders if folder.name in published or folder.name < oldest):
                delete_folder(folder)

    def _files_in_use(self) -> list[str]:
        with self.lock("runs"):
            runs = self.runs()
        listed = [
            file for run in runs for step in run.steps.values() for t in step.tables.values() for file in t.all_files
        ]
        return listed + [file for run in runs for file in run.pinned.files]


def runs_to_keep(runs: list[Manifest], live: Manifest, keep_runs: int) -> set[str]:
    """``runs`` are oldest first. No good night is pushed out by updates, identical reruns or rolled-back nights."""
    nights = [run for run in runs if run.published_at and not run.update]
    standing = _newest([run for run in nights if not run.is_rolled_back], keep_runs)
    # They are kept so that a rollback can be undone, until the next `keep_runs` nights have been published.
    rolled_back = [run for run in _newest(sorted(nights, key=_published_at), keep_runs) if run.is_rolled_back]
    updates = sorted((run for run in runs if run.update), key=lambda run: run.updated_at)[-keep_runs:]
    given_up_before = datetime.now(UTC) - UNFINISHED_RUN_LIFETIME
    return {
        *(run.run_id for run in [*standing, *rolled_back]),
        *(run.run_id for run in [live, *updates]),
        live.night_run_id,
        *(run.run_id for run in runs if not run.published_at and run.started_at >= given_up_before),
    }


def _newest(nights: list[Manifest], count: int) -> list[Manifest]:
    fingerprints = list(dict.fromkeys(run.fingerprint for run in reversed(nights)))[:count]
    return [run for run in nights if run.fingerprint in fingerprints]


def _published_at(run: Manifest) -> datetime:
    return run.published_at or run.started_at
