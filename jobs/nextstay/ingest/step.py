"""The ingest: every row of every input file ends up in its table, or in rejected_rows with a reason."""

import logging
import re
import shutil
from functools import reduce
from pathlib import Path
from urllib.parse import unquote

import duckdb
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from nextstay.errors import NextstayError
from nextstay.ingest.cells import CellReader, spark_type
from nextstay.ingest.findings import review_member_ids, review_table
from nextstay.ingest.judge import judge_rows, shown_as_json, value_columns
from nextstay.ingest.quoting import identifier, literal
from nextstay.ingest.rules import RULES, Rules
from nextstay.ingest.sources import Source, prepare_sources
from nextstay.ingest.survey import survey_table
from nextstay.inputs.columns import column_of, file_columns, input_tables
from nextstay.inputs.layout import Layout, damaged_file, find_layout, require_mapped_columns
from nextstay.inputs.text import path_list
from nextstay.inputs.values import is_unknown_country_name, masked
from nextstay.night.job import Job
from nextstay.settings.base import suggestion
from nextstay.warehouse.contracts import contract
from nextstay.warehouse.tables import connect

log = logging.getLogger(__name__)

# Other tables refer to these, and whoever books is a member.
FIRST_TABLES = ("hotels", "bookings", "members")
MAX_FILES_NAMED = 5


def ingest(job: Job) -> None:
    if problems := ingest_tables(job, stop_early=True):
        raise NextstayError("\n".join(problems))


def ingest_tables(job: Job, stop_early: bool) -> list[str]:
    """Write the tables, and return the reasons for which a run cannot use them."""
    tables = [*FIRST_TABLES, *(name for name in input_tables() if contract(name).step and name not in FIRST_TABLES)]
    scratch = job.folder / "scratch"
    problems: list[str] = []
    rejects: list[DataFrame] = []
    try:
        with connect() as connection:
            # All that needs no JVM comes first, so that a wrong header is reported in a moment.
            prepared = {}
            for table in filter(job.run.inputs.get, tables):
                try:
                    prepared[table] = _prepare(job, connection, table, scratch / f"{table}-staged")
                except NextstayError as error:
                    problems.append(str(error))
            for table in tables:
                if problems and stop_early:
                    break
                if table in prepared:
                    problems += _ingest_table(job, connection, table, *prepared[table], scratch / table, rejects)
                elif table == "members" and "bookings" in job.record.tables:
                    _write_booking_members(job)
        if rejects and not problems:
            job.write("rejected_rows", reduce(DataFrame.union, rejects))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return problems


def _prepare(
    job: Job, connection: duckdb.DuckDBPyConnection, table: str, scratch: Path
) -> tuple[list[Source], CellReader]:
    settings, paths = job.settings.inputs.of(table), [Path(path) for path in job.run.inputs[table]]
    input_dir, warehouse = Path(job.run.input_dir), job.warehouse.root.resolve()
    # What a crawl stored has our own column names, which the mapping of the user's files must not touch.
    crawled = {path for path in paths if path.is_relative_to(warehouse) and not input_dir.is_relative_to(warehouse)}
    unmapped = settings.model_copy(update={"columns": {}})
    layouts, errors = [], []
    for path in paths:
        try:
            layouts.append(find_layout(table, path, unmapped if path in crawled else settings))
        except NextstayError as error:
            errors.append(str(error))
    if errors:
        more = [f"So it is with {len(errors) - MAX_FILES_NAMED:,} more file(s)."] * (len(errors) > MAX_FILES_NAMED)
        raise NextstayError("\n".join(errors[:MAX_FILES_NAMED] + more))
    own = [layout for layout in layouts if layout.path not in crawled]
    require_mapped_columns(table, own, settings)
    _report_ignored_columns(job, table, own)
    sources = prepare_sources(layouts, crawled, input_dir, scratch)
    cells = CellReader.of(table, sources, survey_table(connection, table, sources), settings, job.as_of)
    if names := [code for code in cells.countries.values() if is_unknown_country_name(code)]:
        job.warn(f"{table}: {len(names):,} country name(s) are not known, and stay as written: {', '.join(names[:5])}.")
    return sources, cells


def _report_ignored_columns(job: Job, table: str, layouts: list[Layout]) -> None:
    ignored = {masked(name): layout for layout in layouts for name in layout.ignored}
    if ignored:
        job.record.facts.setdefault("ignored_columns", {})[table] = sorted(ignored)
    for name, layout in ignored.items():
        if hint := suggestion(name, file_columns(table).keys() - layout.positions.keys()):
            job.warn(f"{table}: the column {name!r} is ignored.{hint} If so, map it in inputs.tables.{table}.columns.")


def _ingest_table(
    job: Job,
    connection: duckdb.DuckDBPyConnection,
    table: str,
    sources: list[Source],
    cells: CellReader,
    folder: Path,
    rejects: list[DataFrame],
) -> list[str]:
    """The files are parsed once, into ``folder``. The counts, the table and its rejects all come from there."""
    rows = sum(source.rows for source in sources)
    log.info("ingest: reading %s rows of %s", f"{rows:,}", table)
    judged = judge_rows(job, table, sources, cells)
    try:
        judged.write.parquet(str(folder), compression="snappy")
    except (PySparkException, Py4JJavaError) as error:
        if damaged := re.search(r"\[FAILED_READ_FILE.*?file:/*(/\S+?)\.\s", str(error)):
            return [str(damaged_file(table, Path(unquote(damaged[1]))))]
        raise
    files = path_list(sorted(folder.glob("*.parquet")))
    connection.execute(f"CREATE OR REPLACE VIEW judged AS FROM read_parquet({files}, hive_partitioning = false)")
    problems = review_table(job, connection, table, rows)

    judged = job.spark.read.schema(judged.schema).parquet(str(folder))
    used, finish = judged.where("_reason IS NULL"), RULES.get(table, Rules()).finish
    if table == "members" and "bookings" not in job.record.tables:
        return problems
    job.write(table, finish(job, used) if finish else used)
    if table == "members":
        problems += review_member_ids(job, connection)
    if job.record.facts["rows"][table]["rejected"]:
        values = shown_as_json(table, {name: identifier(name) for name in value_columns(table, sources)})
        rejects.append(
            judged.where("_reason IS NOT NULL").selectExpr(
                f"{literal(table)} AS table_name",
                "_file AS file",
                "_reason AS reason",
                f"coalesce(_cells, {values}) AS row_values",
            )
        )
    return problems


def _write_booking_members(job: Job) -> None:
    """With no members file."""
    unknown = [name for name in value_columns("members", []) if name != "member_id"]
    blanks = [f"cast(NULL AS {spark_type(column_of('members', name).type)}) AS {name}" for name in unknown]
    members = job.read("bookings").select("member_id").distinct()
    job.write("members", members.selectExpr("member_id", "false AS is_listed", *blanks))
