"""Checking an input folder: the ingest in a throwaway warehouse, and the export's reading of addresses and consent."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from tempfile import TemporaryDirectory

from nextstay.errors import NextstayError
from nextstay.night.job import Job
from nextstay.night.suite_files import suite_files
from nextstay.night.threads import ThreadExecutor
from nextstay.settings import Settings
from nextstay.sources.address_ids import address_key
from nextstay.sources.database import Databases
from nextstay.sources.gather import Gatherer
from nextstay.sources.locate import ingested_tables, unused_entries
from nextstay.sources.optouts.intake import Intake
from nextstay.sources.optouts.store import read_input
from nextstay.sources.optouts.tables import Origin
from nextstay.sources.optouts.words import unclear_consent
from nextstay.sources.values import masked
from nextstay.steps.audit.suite_reading import read_suites
from nextstay.steps.audit.suites import check_input
from nextstay.steps.graph import NIGHT
from nextstay.steps.ingest.step import ingest_tables
from nextstay.storage import Location
from nextstay.warehouse.manifest import InputCounts, Manifest
from nextstay.warehouse.optouts import Optouts
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import connect


@dataclass
class Checkup:
    problems: list[str] = field(default_factory=list)  # Each would stop a run or an export.
    warnings: list[str] = field(default_factory=list)
    counts: dict[str, InputCounts] = field(default_factory=dict)


def check_folder(input_dir: Location | None, as_of: date, settings: Settings) -> Checkup:
    with TemporaryDirectory(prefix="nextstay-check-") as root, Databases() as databases:
        warehouse = Warehouse.create(root)
        key = address_key(warehouse, settings.inputs)
        gatherer = Gatherer(input_dir, settings.inputs, databases, warehouse.new_fetched_folder(), address_key=key)
        return _check(warehouse, gatherer, as_of, settings)


def _check(warehouse: Warehouse, gatherer: Gatherer, as_of: date, settings: Settings) -> Checkup:
    checkup, inputs, input_dir = Checkup(), {}, gatherer.input_dir
    for table in ingested_tables():
        try:
            if paths := gatherer.files(table):
                inputs[table] = paths
        except NextstayError as error:
            if input_dir and not input_dir.is_dir():
                raise
            checkup.problems.append(str(error))
    files = [path for paths in inputs.values() for path in paths]
    of_export, optout_files = _read_as_the_export_does(gatherer, as_of)
    checkup.warnings += [
        f"{entry.name} is not read. Name it after one of the tables, or set inputs.tables.<table>.path."
        for entry in (unused_entries(input_dir, files + optout_files) if input_dir else ())
    ]

    run = Manifest(
        run_id="check",
        as_of=as_of,
        started_at=datetime.now(UTC),
        code_version="",
        fingerprint="check",
        input_dir=str(input_dir.resolve()) if input_dir else "",
        inputs={table: [str(path) for path in paths] for table, paths in inputs.items()},
        settings=settings.stored(),
    )
    job = Job.of(warehouse, run, settings, NIGHT["ingest"], warehouse.new_step_folder("check", "ingest"))
    job.executor = ThreadExecutor()  # At any size, so that it needs no Java.
    job.given.inputs.parsed_folder = None
    checkup.problems += [each for problems in ingest_tables(job, stop_early=False).values() for each in problems]
    try:
        job.given.suites = suite_files(settings.checks)
        if checkup.problems:  # The tables are incomplete.
            read_suites(job.given.suites)
        else:
            job.write_missing_tables()
            check_input(job)
    except NextstayError as error:
        checkup.problems.append(str(error))
    checkup.warnings += job.record.warnings
    checkup.counts = job.record.inputs

    checkup.warnings += of_export.warnings
    checkup.problems += [
        f"{masked(problem)} Until then, no campaign can be exported."
        for problem in of_export.problems
        if problem not in checkup.problems
    ]
    return checkup


def _read_as_the_export_does(gatherer: Gatherer, as_of: date) -> tuple[Checkup, list[Location]]:
    """What an export would say of addresses, consent and opt-outs, and the files that it takes for opt-outs."""
    with connect() as db:
        intake = Intake(db, Optouts())
        read_input(
            intake, gatherer.input_dir, gatherer.settings, Origin(as_of=as_of, is_nights_own=True), gatherer.databases
        )
        warnings = unclear_consent(db) if intake.members else []
        reachable = "FROM profiles WHERE email IS NOT NULL AND email_consent LIMIT 1"
        if not (db.execute(reachable).fetchall() if intake.members else intake.problems):
            warnings.append("No member has both an email and an email_consent of yes, so lists would be empty.")
    return Checkup(intake.problems, warnings), [*intake.counts, *intake.found.doubtful, *intake.event_files]
