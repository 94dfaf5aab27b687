"""The ingest: every row of every input file ends up in its table, or in rejected_rows with a reason."""

import logging
import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import duckdb

from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.night.job import Job
from nextstay.steps.graph import INPUTS, REQUIRED_INPUTS
from nextstay.steps.ingest.cells import CellReader
from nextstay.steps.ingest.findings import review_member_ids, review_table
from nextstay.steps.ingest.judge import judge_table, referenced_tables
from nextstay.steps.ingest.prepare import prepare_table
from nextstay.steps.ingest.rules import RULES, Rules, write_members
from nextstay.steps.ingest.sources import Source
from nextstay.steps.ingest.storing import Judged
from nextstay.warehouse.parts import divide_members
from nextstay.warehouse.tables import connect

log = logging.getLogger(__name__)

# One table is planned on the driver while another runs.
TABLES_AT_ONCE = 2

Prepared = tuple[list[Source], CellReader]


def ingest(job: Job) -> None:
    """An optional table that cannot be used is left to the runner, which falls back on its last good rows."""
    problems = ingest_tables(job, stop_early=True)
    if stops := [problem for table in REQUIRED_INPUTS for problem in problems.get(table, [])]:
        raise NextstayError("\n".join(stops))
    for table, reasons in problems.items():
        job.failed_inputs[table] = " ".join(reasons)
        job.record.tables.pop(table, None)
        shutil.rmtree(job.folder / table, ignore_errors=True)
    if "searches" not in job.record.tables:
        job.write("searches", contract("searches").arrow_schema.empty_table())
    job.write("member_parts", divide_members(job.tables))


def ingest_tables(job: Job, stop_early: bool) -> dict[str, list[str]]:
    """Write the tables, and return the reasons for which a run cannot use each of the others."""
    tables, scratch = list(INPUTS), job.folder / "scratch"
    prepared, problems = {}, {table: [error] for table, error in job.given.inputs.errors.items()}
    try:
        with connect() as connection:
            for table in filter(job.given.inputs.files.get, tables):
                try:
                    prepared[table] = prepare_table(job, connection, table, scratch / f"{table}-staged")
                except NextstayError as error:
                    problems[table] = [str(error)]
            if prepared and not (stop_early and problems.keys() & REQUIRED_INPUTS):
                problems |= _ingest_in_spark(job, connection, tables, prepared, scratch, stop_early)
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
) -> dict[str, list[str]]:
    """A table is judged as soon as those that it refers to are written. Findings come in a fixed order."""
    problems: dict[str, list[str]] = {}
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
                    if stops := _write(job, connection, judging[table].result(), rows, part):
                        problems[table] = stops
                except NextstayError as error:
                    problems[table] = [str(error)]
            elif table == "members" and "bookings" in job.record.tables:
                write_members(job, None)
            if stop_early and problems.keys() & REQUIRED_INPUTS:
                break
    finally:
        pool.shutdown(cancel_futures=True)
    return problems


def _write(job: Job, connection: duckdb.DuckDBPyConnection, judged: Judged, rows: int, part: int) -> list[str]:
    table = judged.table
    connection.execute(f"CREATE OR REPLACE VIEW judged AS FROM {judged.for_duckdb}")
    problems = review_table(job, connection, table, rows)
    RULES.get(table, Rules()).write(job, judged)
    if job.record.inputs[table].rejected_by_reason:
        judged.write_rejects(job, part)
    return problems + (review_member_ids(job, connection) if table == "members" else [])
