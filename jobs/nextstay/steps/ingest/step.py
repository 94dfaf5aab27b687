"""The ingest: every row of every input file ends up in its table, or in rejected_rows with a reason."""

import logging
import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import duckdb

from nextstay.contracts import contract, input_tables
from nextstay.errors import NextstayError
from nextstay.night.job import Job
from nextstay.steps.ingest.cells import CellReader
from nextstay.steps.ingest.findings import review_member_ids, review_missing_tables, review_table
from nextstay.steps.ingest.judge import judge_table, referenced_tables
from nextstay.steps.ingest.prepare import prepare_table
from nextstay.steps.ingest.rules import RULES, Rules, write_members
from nextstay.steps.ingest.sources import Source
from nextstay.steps.ingest.storing import Judged
from nextstay.warehouse.tables import connect

log = logging.getLogger(__name__)

# Other tables refer to these, and whoever books is a member.
FIRST_TABLES = ("hotels", "bookings", "members")
# One table is planned on the driver while another runs.
TABLES_AT_ONCE = 2

Prepared = tuple[list[Source], CellReader]


def ingest(job: Job) -> None:
    if problems := ingest_tables(job, stop_early=True):
        raise NextstayError("\n".join(problems))


def ingest_tables(job: Job, stop_early: bool) -> list[str]:
    """Write the tables, and return the reasons for which a run cannot use them."""
    tables = [*FIRST_TABLES, *(name for name in input_tables() if contract(name).step and name not in FIRST_TABLES)]
    scratch = job.folder / "scratch"
    prepared, problems = {}, review_missing_tables(job)
    try:
        with connect() as connection:
            for table in filter(job.run.inputs.get, tables):
                try:
                    prepared[table] = prepare_table(job, connection, table, scratch / f"{table}-staged")
                except NextstayError as error:
                    problems.append(str(error))
            if prepared and not (problems and stop_early):
                problems += _ingest_in_spark(job, connection, tables, prepared, scratch, stop_early)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return problems


def _ingest_in_spark(
    job: Job,
    connection: duckdb.DuckDBPyConnection,
    tables: list[str],
    prepared: dict[str, Prepared],
    scratch: Path,
    stop_early: bool,
) -> list[str]:
    """A table is judged as soon as those that it refers to are written. Findings come in a fixed order."""
    _ = job.spark  # Started by the main thread, it also stops its jobs at Ctrl-C.
    problems: list[str] = []
    judging: dict[str, Future[Judged]] = {}
    pool = ThreadPoolExecutor(TABLES_AT_ONCE)
    try:
        for part, table in enumerate(tables):
            for name in prepared:
                if name not in judging and (name == table or referenced_tables(name).isdisjoint(tables[part:])):
                    judging[name] = pool.submit(judge_table, job, name, *prepared[name], scratch / name)
            if table in prepared:
                rows = sum(source.rows for source in prepared[table][0])
                log.info("ingest: reading %s rows of %s", f"{rows:,}", table)
                try:
                    problems += _write(job, connection, judging[table].result(), rows, part)
                except NextstayError as error:
                    problems.append(str(error))
            elif table == "members" and "bookings" in job.record.tables:
                write_members(job, None)
            if problems and stop_early:
                break
    finally:
        pool.shutdown(cancel_futures=True)
    return problems


def _write(job: Job, connection: duckdb.DuckDBPyConnection, judged: Judged, rows: int, part: int) -> list[str]:
    table = judged.table
    connection.execute(f"CREATE OR REPLACE VIEW judged AS FROM {judged.for_duckdb}")
    problems = review_table(job, connection, table, rows)
    RULES.get(table, Rules()).write(job, judged)
    if job.record.facts["rows"][table]["rejected"]:
        judged.write_rejects(job, part)
    return problems + (review_member_ids(job, connection) if table == "members" else [])
