"""The audit: DuckDB counts the rows that break each rule in ``schemas/``, and Great Expectations judges the counts."""

import os
from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING, Any

import duckdb

from nextstay.errors import NextstayError
from nextstay.settings import Settings
from nextstay.warehouse.contracts import Contract, contract
from nextstay.warehouse.manifest import CheckResult

if TYPE_CHECKING:
    from nextstay.night.job import Job

# A schema's checks may use this view, and the variables as_of and list_length.
OPEN_HOTELS = """
    CREATE VIEW open_hotels AS SELECT * FROM hotels
    WHERE coalesce(opened_on <= getvariable('as_of'), true) AND coalesce(closed_on > getvariable('as_of'), true)
"""


def audit(job: "Job", names: Iterable[str] | None = None) -> None:
    """Check the named tables, or all of the run's."""
    with job.tables.connect() as connection:
        prepare_checks(connection, job.as_of, job.settings)
        tables = [contract(name) for name in names or job.tables.records]
        results = check_tables(
            connection, [table for table in tables if table.not_empty or job.tables.rows(table.name)]
        )
    job.record.checks = results
    if problems := [result for result in results if result.outcome != "passed"]:
        raise NextstayError(
            "The audit stopped this run, so the live run is unchanged.\n"
            + "".join(f"  {_describe(problem)}\n" for problem in problems)
            + "The rules are in schemas/. If the input explains it, mend the input and run again; if not, it is a bug."
        )


def prepare_checks(connection: duckdb.DuckDBPyConnection, as_of: date, settings: Settings) -> None:
    connection.execute("SET VARIABLE as_of = ?", [as_of])
    connection.execute("SET VARIABLE list_length = ?", [settings.list_length])
    connection.execute(OPEN_HOTELS)


def check_tables(connection: duckdb.DuckDBPyConnection, tables: list[Contract]) -> list[CheckResult]:
    counts: dict[str, dict[str, int]] = {table.name: {} for table in tables}
    crashed = []
    for table in tables:
        for checks, query in _counting_queries(table):
            try:
                counts[table.name].update(zip(checks, connection.execute(query).fetchall()[0], strict=True))
            except duckdb.Error as error:
                detail = str(error).partition("\n")[0]
                crashed += [CheckResult(table=table.name, check=c, outcome="crashed", detail=detail) for c in checks]
    return _judge(counts) + crashed


def _counting_queries(table: Contract) -> list[tuple[list[str], str]]:
    """Queries that each give one row, with a count of offending rows for each of the named checks."""
    in_one_scan = {"has rows": "(count(*) = 0)::int"} if table.not_empty else {}
    offending_rows = dict(table.checks)
    for name in table.arrow_schema.names:
        column, quoted = table.columns[name], f'"{name}"'
        broken = {
            "is present": column.required and f"{quoted} IS NULL",
            "is finite": column.type in ("float", "double") and f"NOT isfinite({quoted})",
            f"is at least {column.min}": column.min is not None and f"{quoted} < {column.min}",
            f"is at most {column.max}": column.max is not None and f"{quoted} > {column.max}",
            "has a known value": column.values and f"NOT list_contains({column.values}, {quoted})",
        }
        in_one_scan |= {f"{name} {rule}": f"count(*) FILTER ({test})" for rule, test in broken.items() if test}
        if column.references:
            other = column.references.partition(".")[0]
            offending_rows[f"{name} is in {other}"] = (
                f"SELECT 1 FROM {table.name} AS own ANTI JOIN {other} ON own.{quoted} = {column.references} "
                f"WHERE own.{quoted} IS NOT NULL"
            )
    if table.key:
        key = ", ".join(f'"{name}"' for name in table.key)
        offending_rows["key is unique"] = f"SELECT 1 FROM {table.name} GROUP BY {key} HAVING count(*) > 1"
    queries = [([check], f"SELECT count(*) FROM ({rows}\n)") for check, rows in offending_rows.items()]
    if in_one_scan:
        queries.append((list(in_one_scan), f"SELECT {', '.join(in_one_scan.values())} FROM {table.name}"))
    return queries


def _judge(counts: dict[str, dict[str, int]]) -> list[CheckResult]:
    """Validate each table's counts against its suite, which expects none of them to exceed zero."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"  # Left alone, it reports usage to its maker.
    import great_expectations as gx
    import pandas as pd

    context: Any = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("audit").add_dataframe_asset("offending_rows")
    definition = asset.add_batch_definition_whole_dataframe("counts")
    results = []
    for table, offending in counts.items():
        expectations = [gx.expectations.ExpectColumnMaxToBeBetween(column=check, max_value=0) for check in offending]
        batch = definition.get_batch({"dataframe": pd.DataFrame([offending])})
        for verdict in batch.validate(gx.ExpectationSuite(table, expectations=expectations)).results:
            check = verdict.expectation_config.kwargs["column"]
            outcome: Any = "passed" if verdict.success else "failed" if verdict.result else "crashed"
            results.append(CheckResult(table=table, check=check, outcome=outcome, offending_rows=offending[check]))
    return results


def _describe(problem: CheckResult) -> str:
    if problem.outcome == "crashed":
        return f'{problem.table}: the check "{problem.check}" crashed, which says nothing of the data. {problem.detail}'
    return f'{problem.table}: the check "{problem.check}" failed for {problem.offending_rows:,} rows.'
