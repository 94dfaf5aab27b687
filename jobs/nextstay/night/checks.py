"""Checking a step's tables against their schemas, as soon as they are written."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.night.job import Job
from nextstay.warehouse.checks import (
    Counted,
    Query,
    add_up,
    count_offences,
    counting_queries,
    describe_problem,
    prepare_checks,
)
from nextstay.warehouse.manifest import CheckResult
from nextstay.warehouse.parts import member_parts
from nextstay.warehouse.tables import Part, Tables

# A smaller table is checked whole on the driver, which is quicker than starting tasks.
MIN_ROWS_FOR_TASKS = 1_000_000


def check_tables(job: Job, names: Iterable[str], in_parts: bool = True) -> list[CheckResult]:
    """Raises if any of the tables breaks a rule of its schema."""
    tables = job.tables
    stored = [contract(name) for name in names if not tables.records[name].sources]
    queries = [q for table in stored if table.not_empty or tables.rows(table.name) for q in counting_queries(table)]
    in_tasks = [
        query
        for query in queries
        if in_parts and query.is_per_member and tables.rows(query.table) >= MIN_ROWS_FOR_TASKS
    ]
    variables = {"as_of": getattr(job.given, "as_of", None), "list_length": getattr(job.settings, "list_length", None)}
    count = partial(_count, tables, {name: value for name, value in variables.items() if value})
    counted = count([query for query in queries if query not in in_tasks], None)
    if in_tasks:
        # A row that fell between the parts would pass every check, so the parts' sizes must add up.
        divided = sorted({query.table for query in in_tasks})
        sizes = [Query(name, ["each row is checked once"], f"SELECT count(*) FROM {name}", True) for name in divided]
        counted += [(query, (-tables.rows(query.table),)) for query in sizes]
        counted += [each for part in job.map(partial(count, in_tasks + sizes), member_parts(tables)) for each in part]
    results = add_up(counted)
    if problems := [result for result in results if result.outcome != "passed"]:
        raise NextstayError(
            f"The tables of the step {job.step.name} break their rules.\n"
            + "".join(f"  {describe_problem(problem)}\n" for problem in problems)
            + "The rules are in schemas/. If the input explains it, mend the input and run again; if not, it is a bug."
        )
    return results


def _count(tables: Tables, variables: dict[str, Any], queries: list[Query], part: Part | None) -> list[Counted]:
    # Each view costs a look at the table's files. The view open_hotels reads hotels.
    named = {word.removeprefix("open_") for query in queries for word in re.findall(r"\w+", query.sql)}
    with tables.only(named & tables.records.keys()).connect(part) as connection:
        prepare_checks(connection, variables)
        return count_offences(connection, queries)
