"""The Spark plan that gives each row of a table its typed values and its verdict.

A judged row has the table's columns, and: ``_file``; ``_reason``, NULL if the row is used; ``_notes``, the faults of a
row that is kept; ``_cells``, the row as JSON, if it is rejected or has a fault; ``_is_crawled``; and ``_key``, a hash
of the table's key, if it has one.
"""

from functools import reduce
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nextstay.contracts import contract, file_columns
from nextstay.night.job import Job, read_table
from nextstay.sources.columns import column_of, is_id
from nextstay.sources.coordinates import swap_condition
from nextstay.sources.quoting import identifier, literal, literals, matches
from nextstay.sources.rows import IS_RAGGED
from nextstay.steps.ingest.cells import CellReader, spark_type
from nextstay.steps.ingest.faults import AFTER_AS_OF, ERASED, raw, row_faults
from nextstay.steps.ingest.plain import plain_columns
from nextstay.steps.ingest.repeats import reject_repeats, set_repeats_aside
from nextstay.steps.ingest.rules import RULES, Rules
from nextstay.steps.ingest.sources import Source
from nextstay.steps.ingest.storing import Judged, store_judged

# A short list in the plan is quicker than a join, which is a Spark job of its own.
MAX_IDS_IN_A_PLAN = 500
SPELLED_DATE = r"(?:^|\D)(?:\d\d?|\d{4})[-/. ]+(?:\d\d?|[A-Za-z]{3,})[-/., ]+\d"
HOLDS_A_YEAR = r"(?:^|\D)(?:19|20)\d\d(?:\d{4})?(?:\D|$)"


def judge_table(job: Job, table: str, sources: list[Source], cells: CellReader, folder: Path) -> Judged:
    rules = RULES.get(table, Rules())
    names = [name for name, column in file_columns(table).items() if not column.private]
    names += sorted({name for source in sources for name in source.types} - set(names))
    given = {name: identifier(name) for name in names if any(name in source.types for source in sources)}
    frames = [_judge_source(job, table, source, cells, names) for source in sources]
    rows = _reject_unknown_references(job, table, reduce(DataFrame.union, frames))
    if rules.derive:
        rows = rules.derive(job, rows)
    key = [identifier(name) for name in (given if rules.whole_row_is_key else contract(table).key)]
    if key:
        rows = rows.selectExpr("*", f"xxhash64({', '.join(key)}) AS _key")
    count, size = sum(source.rows for source in sources), sum(p.stat().st_size for s in sources for p in s.paths)
    judged = store_judged(table, _with_cells(rows, table, given), folder / "all", count, size)
    if not (divided := key and set_repeats_aside(job, judged, folder / "divided")):
        return judged
    single, repeated = divided
    rows = _with_cells(reject_repeats(repeated.frame(job), key, list(given.values()), rules), table, given)
    return single.with_rows(rows)


def _with_cells(rows: DataFrame, table: str, given: dict[str, str]) -> DataFrame:
    """A row that is sound in itself does not carry its cells. If it is rejected after all, its values stand in."""
    shown = f"coalesce(_cells, if(_reason IS NULL, NULL, {_as_json(table, given)}))"
    return rows.withColumn("_cells", F.expr(f"if(_reason = '{ERASED}', '{{}}', {shown})"))


def referenced_tables(table: str) -> set[str]:
    """The tables that must be written first."""
    return {other for other, _ in _references(table).values()}


def _references(table: str) -> dict[str, list[str]]:
    found = {name: column.references.split(".") for name, column in file_columns(table).items() if column.references}
    # Whoever books is a member.
    return {name: target for name, target in found.items() if (table, name) != ("bookings", "member_id")}


def _as_json(table: str, cells: dict[str, str]) -> str:
    """SQL for a row as rejected_rows shows it. In a broken row, a birth date can have slipped into any column."""
    cells = {name: f"cast({cell} AS STRING)" for name, cell in cells.items()}
    if "birth_date" in file_columns(table):
        for name, cell in cells.items():
            # A number of eight digits is a likely id, and a person who is erased must be found by it.
            pattern = SPELLED_DATE if name == "member_id" else f"{SPELLED_DATE}|{HOLDS_A_YEAR}"
            is_hidden = f"{cell} IS NOT NULL" if name == "birth_date" else matches(cell, pattern)
            cells[name] = f"if({is_hidden}, '[date]', {cell})"
    return f"to_json(named_struct({', '.join(f'{literal(name)}, {cell}' for name, cell in cells.items())}))"


def _judge_source(job: Job, table: str, source: Source, cells: CellReader, names: list[str]) -> DataFrame:
    carried, given = ["_file", IS_RAGGED], [name for name in names if name in source.types]
    types, plain = source.types, plain_columns(source)
    trimmed = {n: identifier(n) if n in plain else cells.trimmed(identifier(n), n, types[n]) for n in given}
    cleaned = {n: raw(n) if n in plain else cells.cleaned(raw(n), n, types[n]) for n in given}
    parsed = {n: raw(n) if n in plain and is_id(n) else cells.parsed(raw(n), n, types[n]) for n in given}
    rows = source.frame(job.spark, job.given.inputs.folder)
    for stage in (trimmed, cleaned):
        rows = rows.selectExpr(*carried, *(f"{cell} AS {raw(name)}" for name, cell in stage.items()))
    rows = rows.selectExpr("*", *(f"{value} AS {identifier(name)}" for name, value in parsed.items()))
    if "latitude" in given and "longitude" in given:
        is_swapped = swap_condition(cells.countries.values() if "country" in given else [])
        rows = rows.selectExpr("*", f"{is_swapped} AS _is_swapped").selectExpr(
            "* EXCEPT (latitude, longitude)",
            "if(_is_swapped, longitude, latitude) AS latitude",
            "if(_is_swapped, latitude, longitude) AS longitude",
        )

    faults = row_faults(table, source, job.given.inputs.known_until, job.given.inputs.erasures)
    reasons = " ".join(f"WHEN {fault.condition} THEN {literal(fault.code)}" for fault in faults if fault.rejects)
    notes = "".join(f", if({fault.condition}, {literal(fault.code)}, NULL)" for fault in faults if not fault.rejects)
    rows = rows.selectExpr("*", f"CASE {reasons} END AS _reason", f"concat_ws(' '{notes}) AS _notes")

    values = []
    for name in names:
        value = identifier(name) if name in given else "NULL"
        if emptied := [f"({fault.condition})" for fault in faults if name in fault.empties and not fault.rejects]:
            value = f"if({' OR '.join(emptied)}, NULL, {value})"
        values.append(f"try_cast({value} AS {spark_type(column_of(table, name).type)}) AS {identifier(name)}")
    as_written = _as_json(table, {name: raw(name) for name in given})
    return rows.selectExpr(
        *values,
        "_file",
        "_reason",
        "_notes",
        f"if(coalesce(_reason != '{AFTER_AS_OF}', _notes != ''), {as_written}, NULL) AS _cells",
        f"{source.is_crawled} AS _is_crawled",
    )


def _reject_unknown_references(job: Job, table: str, rows: DataFrame) -> DataFrame:
    for name, (other, key) in _references(table).items():
        if other not in job.record.tables:
            continue
        if 0 < job.tables.rows(other) <= MAX_IDS_IN_A_PLAN:
            is_known = f"{name} IN ({literals(job.tables.arrow(other, [key])[key].to_pylist())})"
            spare = "_reason"
        else:
            known = read_table(job.spark, job.tables, other).selectExpr(f"{key} AS _known")
            rows = rows.join(F.broadcast(known) if other == "hotels" else known, F.expr(f"{name} = _known"), how="left")
            is_known, spare = "_known IS NOT NULL", "_reason, _known"
        reason = f"if({name} IS NULL OR {is_known}, NULL, 'unknown_{key.removesuffix('_id')}')"
        rows = rows.selectExpr(f"* EXCEPT ({spare})", f"coalesce(_reason, {reason}) AS _reason")
    return rows
