"""Keeping the stored reports true when a night fails, is published or is rolled back."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from nextstay.analysts.health import failure_of, judge_health
from nextstay.analysts.report import write_report
from nextstay.analysts.report.verdict import Verdict, verdict_on
from nextstay.warehouse.store import Warehouse

log = logging.getLogger(__name__)


@contextmanager
def updating_reports(warehouse: Warehouse, always: str | None = None) -> Iterator[None]:
    """However the block ends, write the report of each night whose verdict it changed, and of the run ``always``."""
    before = {}
    with _only_warning():
        before = _verdicts(warehouse)
    try:
        yield
    finally:
        with _only_warning():
            after = _verdicts(warehouse)
            for run in reversed(warehouse.runs()):
                if before.get(run.run_id) != after.get(run.run_id) or (run.run_id == always and always in after):
                    with _only_warning():
                        log.info("Report of the night of %s: %s", run.as_of, write_report(warehouse, run))


def _verdicts(warehouse: Warehouse) -> dict[str, Verdict]:
    """Of the nights that have a report: those that were published, and those that failed."""
    health = judge_health(warehouse)
    nights = [run for run in warehouse.runs() if not run.update and (run.published_at or failure_of(warehouse, run))]
    return {run.run_id: verdict_on(warehouse, run, health) for run in nights}


@contextmanager
def _only_warning() -> Iterator[None]:
    """A fault in a report must neither fail a command whose work is done, nor hide the command's own error."""
    try:
        yield
    except Exception as error:
        log.warning("The report could not be written (%s). `nextstay report` tries again.", error)
