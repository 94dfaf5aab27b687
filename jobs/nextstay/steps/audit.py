"""The audit: DuckDB counts the rows that break each rule in ``schemas/``, and Great Expectations judges the counts."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any

import duckdb

from nextstay.contracts import Contract, contract
from nextstay.errors import NextstayError
from nextstay.settings import Settings
from nextstay.warehouse.manifest import CheckResult
from nextstay.warehouse.parts import member_parts
from nextstay.warehouse.tables import Part, Tables

if TYPE_CHECKING:
    from nextstay.night.job import Job

# A schema's checks may use this view, and the variables as_of and list_length.
OPEN_HOTELS = """
    CREATE VIEW open_hotels AS SELECT * FROM hotels
    WHERE coalesce(opened_on <= getvariable('as_of'), true) AND coalesce(closed_on > getvariable('as_of'), true)
"""


@dataclass(frozen=True)
class Query:
    """It gives one row, with a count of offending rows for each of the checks."""

    table: str
    checks: list[str]
    sql: str
    is_per_member: bool  # Then it can be run on each part of the members, and the counts added.


# A query with its counts, or with the message of its crash.
Counted = tuple[Query, tuple[int, ...] | str]


def audit(job: "Job", names: Iterable[str] | None = None, parts: list[Part] | None = None) -> None:
    """Check the named tables, or all of the run's."""
    tables = [contract(name) for name in names or job.tables.records]
    queries = [query for t in tables if t.not_empty or job.tables.rows(t.name) for query in counting_queries(t)]
    per_member = [query for query in queries if query.is_per_member]
    # A row that fell between the parts would pass every check, so the parts' sizes must add up.
    divided = sorted({query.table for query in per_member})
    sizes = [Query(name, ["each row is checked once"], f"SELECT count(*) FROM {name}", True) for name in divided]
    totals: list[Counted] = [(query, (-job.tables.rows(query.table),)) for query in sizes]
    count = partial(_count_part, job.tables, job.as_of, job.settings)
    # Great Expectations is slow to import and to judge, so it starts while the tasks count.
    with ThreadPoolExecutor() as pool:
        whole = pool.submit(lambda: judge(count([query for query in queries if not query.is_per_member], None)))
        by_part = job.map(partial(count, per_member + sizes), parts or member_parts(job.tables))
    results = whole.result() + judge([counted for part in [*by_part, totals] for counted in part])
    results.sort(key=lambda result: result.table)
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


def _count_part(
    tables: Tables, as_of: date, settings: Settings, queries: list[Query], part: Part | None
) -> list[Counted]:
    with tables.connect(part) as connection:
        prepare_checks(connection, as_of, settings)
        return count_offences(connection, queries)


def count_offences(connection: duckdb.DuckDBPyConnection, queries: list[Query]) -> list[Counted]:
    counted: list[Counted] = []
    for query in queries:
        try:
            counted.append((query, connection.execute(query.sql).fetchall()[0]))
        except duckdb.Error as error:
            counted.append((query, str(error).partition("\n")[0]))
    return counted


def judge(counted: list[Counted]) -> list[CheckResult]:
    counts: dict[str, dict[str, int]] = {}
    crashes = {(q.table, check): result for q, result in counted if isinstance(result, str) for check in q.checks}
    for query, result in counted:
        for check, rows in () if isinstance(result, str) else zip(query.checks, result, strict=True):
            if (query.table, check) not in crashes:
                of_table = counts.setdefault(query.table, {})
                of_table[check] = of_table.get(check, 0) + rows
    crashed = [CheckResult(table=t, check=c, outcome="crashed", detail=detail) for (t, c), detail in crashes.items()]
    return _validate({table: {c: abs(rows) for c, rows in own.items()} for table, own in counts.items()}) + crashed


def counting_queries(table: Contract) -> list[Query]:
    """On a table with a member_id, the schema's own ``checks`` must never compare one member's rows with another's."""
    in_one_scan: dict[str, str] = {}
    offending_rows = dict(table.checks)
    for name in table.arrow_schema.names:
        column, quoted = table.columns[name], f'"{name}"'
        broken = {
            "is present": column.required and f"{quoted} IS NULL",
            "is finite": column.type in ("float", "double") and f"NOT isfinite({quoted})",
            f"is at least {column.min}": column.min is not None and f"{quoted} < {column.min}",
            f"is at most {column.max}": column.max is not None and f"{quoted} > {column.max}",
            "has a known value": column.values and f"{quoted} NOT IN {column.values}",
        }
        in_one_scan |= {f"{name} {rule}": test for rule, test in broken.items() if test}
        if column.references:
            other = column.references.partition(".")[0]
            offending_rows[f"{name} is in {other}"] = (
                f"SELECT 1 FROM {table.name} AS own ANTI JOIN {other} ON own.{quoted} = {column.references} "
                f"WHERE own.{quoted} IS NOT NULL"
            )
    if table.key:
        key = ", ".join(f'"{name}"' for name in table.key)
        # Grouping by a hash is several times as quick, and leaves few rows to group by the key itself.
        suspects = f"SELECT hash({key}) FROM {table.name} GROUP BY 1 HAVING count(*) > 1"
        offending_rows["key is unique"] = (
            f"SELECT 1 FROM {table.name} WHERE hash({key}) IN ({suspects}) GROUP BY {key} HAVING count(*) > 1"
        )
    if table.not_empty:
        offending_rows["has rows"] = f"SELECT 1 WHERE NOT EXISTS (FROM {table.name})"
    # The statistics of a Parquet file answer these, if each is asked alone.
    for check in [check for check in in_one_scan if check.endswith("is present")]:
        offending_rows[check] = f"FROM {table.name} WHERE {in_one_scan.pop(check)}"

    def is_per_member(check: str) -> bool:
        needs_everyone = check == "has rows" or check.endswith("is present")
        return "member_id" in (table.key if check == "key is unique" else table.columns) and not needs_everyone

    queries = [
        Query(table.name, [check], f"SELECT count(*) FROM ({rows}\n)", is_per_member(check))
        for check, rows in offending_rows.items()
    ]
    if in_one_scan:
        counts = ", ".join(f"count(*) FILTER ({test})" for test in in_one_scan.values())
        sql = f"SELECT {counts} FROM {table.name}"
        queries.append(Query(table.name, list(in_one_scan), sql, "member_id" in table.columns))
    return queries


def _validate(counts: dict[str, dict[str, int]]) -> list[CheckResult]:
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
