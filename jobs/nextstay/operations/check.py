"""Checking an input folder: the ingest in a throwaway warehouse, and the export's reading of addresses and consent."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from nextstay.contracts import input_tables
from nextstay.errors import NextstayError
from nextstay.night.job import Job
from nextstay.settings import Settings
from nextstay.sources.locate import REQUIRED_TABLES, locate_table, missing_table, unused_entries
from nextstay.sources.text import read_text_table
from nextstay.sources.values import FALSE_WORDS, TRUE_WORDS
from nextstay.steps.graph import NIGHT
from nextstay.steps.ingest.step import ingest_tables
from nextstay.warehouse.manifest import InputCounts, Manifest
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import connect


@dataclass
class Checkup:
    problems: list[str] = field(default_factory=list)  # Each would stop a run or an export.
    warnings: list[str] = field(default_factory=list)
    counts: dict[str, InputCounts] = field(default_factory=dict)


def check_folder(input_dir: Path, as_of: date, settings: Settings) -> Checkup:
    checkup, inputs = Checkup(), {}
    for table in input_tables():
        try:
            if paths := locate_table(input_dir, table, settings.inputs):
                inputs[table] = paths
            elif table in REQUIRED_TABLES:
                raise missing_table(input_dir, table)
        except NextstayError as error:
            if not input_dir.is_dir():
                raise
            checkup.problems.append(str(error))
    files = [path for paths in inputs.values() for path in paths]
    checkup.warnings += [
        f"{entry.name} is not read. Name it after one of the tables, or set inputs.tables.<table>.path."
        for entry in unused_entries(input_dir, files)
    ]

    size = sum(path.stat().st_size for path in files)
    run = Manifest(
        run_id="check",
        as_of=as_of,
        started_at=datetime.now(UTC),
        code_version="",
        fingerprint="check",
        input_dir=str(input_dir.resolve()),
        inputs={table: [str(path) for path in paths] for table, paths in inputs.items()},
        input_bytes=size,
        settings=settings.stored(),
    )
    with TemporaryDirectory(prefix="nextstay-check-") as root:
        warehouse = Warehouse.create(root)
        job = Job.of(warehouse, run, settings, NIGHT["ingest"], warehouse.new_step_folder("check", "ingest"))
        checkup.problems += [each for problems in ingest_tables(job, stop_early=False).values() for each in problems]
    checkup.warnings += job.record.warnings
    checkup.counts = job.record.inputs

    for table in ("members", "suppressions"):
        try:
            checkup.warnings += _read_as_the_export_does(table, inputs.get(table, []), settings)
        except NextstayError as error:
            if str(error) not in checkup.problems:
                checkup.problems.append(f"{error} Until then, no campaign can be exported.")
    return checkup


def _read_as_the_export_does(table: str, paths: list[Path], settings: Settings) -> list[str]:
    with connect() as connection:
        name = read_text_table(connection, table, paths, settings.inputs)
        if table != "members":
            return []
        [(reachable, unclear)] = connection.execute(
            f"""SELECT count(email) FILTER (list_contains($yes, lower(email_consent))),
                       count(*) FILTER (NOT list_contains($words, lower(email_consent))) FROM {name}""",
            {"yes": list(TRUE_WORDS), "words": [*TRUE_WORDS, *FALSE_WORDS]},
        ).fetchall()
    warnings = (
        [] if reachable else ["No member has both an email and an email_consent of yes, so lists would be empty."]
    )
    if unclear:
        warnings.append(f"members: email_consent is neither yes nor no in {unclear:,} row(s), which counts as no.")
    return warnings
