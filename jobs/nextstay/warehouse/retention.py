"""Which runs a warehouse keeps."""

from datetime import UTC, datetime, timedelta

from nextstay.warehouse.manifest import Manifest

# An unpublished run may be under way or waiting for a retry; after this long it is given up.
UNFINISHED_RUN_LIFETIME = timedelta(days=3)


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
