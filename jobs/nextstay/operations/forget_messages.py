"""Erasing members' ids from warnings and errors, which quote values of the input as examples."""

import re

from nextstay.analysts.report import write_report
from nextstay.warehouse.manifest import Manifest, StepRecord
from nextstay.warehouse.store import Warehouse

ERASED = "[erased]"
_QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1)[^\\])*\1""")
_SHORTEST_CUT = 30  # Messages cut a long value to this many characters, or more.


def erase_from_messages(warehouse: Warehouse, member_ids: list[str]) -> None:
    """In manifests and reports."""
    warehouse.delete_old_step_records()
    for run in warehouse.runs():
        if _erase_from_run(run, member_ids):
            warehouse.save(run)
        # Even if its own run names nobody, a report can quote the error of a later run, which is discarded by now.
        if warehouse.report_path(run).parent.exists():
            warehouse.delete_report(run)
            write_report(warehouse, run)


def without_ids(message: str, member_ids: list[str]) -> str:
    for member_id in filter(None, member_ids):
        end = r"[\w-]*" if len(member_id) > _SHORTEST_CUT else r"(?!\w)"
        word = re.compile(rf"(?:(?<!\w)|(?<=\\t)){re.escape(member_id[:_SHORTEST_CUT])}{end}", re.IGNORECASE)
        for quoted in [found[0] for found in _QUOTED.finditer(message) if word.search(found[0])]:
            message = message.replace(quoted, ERASED)
        if not member_id.isdigit():  # A number outside quotes is a count or a part of a date.
            message = word.sub(ERASED, message)
    return message


def _erase_from_step(record: StepRecord, member_ids: list[str]) -> None:
    record.warnings = [without_ids(warning, member_ids) for warning in record.warnings]
    for check in record.checks:
        check.detail = without_ids(check.detail, member_ids)
    for fallback in record.fallbacks:
        fallback.reason = without_ids(fallback.reason, member_ids)


def _erase_from_run(run: Manifest, member_ids: list[str]) -> bool:
    before = run.model_copy(deep=True)
    run.warnings = [without_ids(warning, member_ids) for warning in run.warnings]
    run.failure = run.failure and without_ids(run.failure, member_ids)
    inputs = run.settings.get("inputs", {})
    for name in inputs.keys() & {"people", "not_people"}:
        inputs[name] = [member_id for member_id in inputs[name] if member_id not in member_ids]
    for record in run.steps.values():
        _erase_from_step(record, member_ids)
    return run != before
