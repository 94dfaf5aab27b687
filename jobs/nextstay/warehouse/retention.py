"""Which runs a warehouse keeps."""

from datetime import UTC, datetime, timedelta

from nextstay.warehouse.manifest import Manifest

# An unpublished run may be under way or waiting for a retry; after this long it is given up.
UNFINISHED_RUN_LIFETIME = timedelta(days=3)


def runs_to_keep(runs: list[Manifest], live: Manifest, keep_runs: int) -> set[str]:
    """``runs`` are oldest first. Neither hourly updates nor reruns that share a night's files push out a night."""
    nights = [run for run in runs if run.published_at and not run.update]
    fingerprints = list(dict.fromkeys(run.fingerprint for run in reversed(nights)))[:keep_runs]
    updates = sorted((run for run in runs if run.update), key=lambda run: run.updated_at)[-keep_runs:]
    given_up_before = datetime.now(UTC) - UNFINISHED_RUN_LIFETIME
    return {
        *(run.run_id for run in nights if run.fingerprint in fingerprints),
        *(run.run_id for run in [live, *updates]),
        live.night_run_id,
        *(run.run_id for run in runs if not run.published_at and run.started_at >= given_up_before),
    }
