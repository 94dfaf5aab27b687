"""Reading an input table into DuckDB as text, for the export, which takes addresses and consent from the files."""

import re
from collections.abc import Iterable
from pathlib import Path

import duckdb
import pyarrow as pa

from nextstay.contracts import file_columns
from nextstay.errors import NextstayError
from nextstay.settings.inputs import InputSettings
from nextstay.sources.columns import is_id
from nextstay.sources.layout import Layout, find_layout, require_mapped_columns
from nextstay.sources.rows import IS_RAGGED, LONG_VALUE, MAX_FIELD_CHARACTERS, count_plain_lines, read_batches
from nextstay.sources.values import BLANKS, NULL_WORDS, ROUNDED_ID, WRAPPED_ID


def read_text_table(
    connection: duckdb.DuckDBPyConnection, table: str, paths: list[Path], settings: InputSettings
) -> str:
    """Make a temporary table of the schema's columns as trimmed text, and ``_file``, and return its name.

    Blank and absent values are NULL, and ids are cleaned as in the ingest. A row that cannot be read is an error,
    because it could be the one that withdraws consent.
    """
    name, columns = f"input_{table}", list(file_columns(table))
    layouts = [find_layout(table, Path(path), settings.of(table)) for path in paths]
    require_mapped_columns(table, layouts, settings.of(table))
    declared = ", ".join(f'"{column}" VARCHAR' for column in [*columns, "_file"])
    connection.execute(f"CREATE OR REPLACE TEMP TABLE {name} ({declared})")
    for layout in layouts:
        _insert(connection, name, columns, layout)
    _refuse_faulty_rows(connection, table, name, columns, layouts)
    return name


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\x00", "' || chr(0) || '") + "'"


def path_list(paths: Iterable[Path | str]) -> str:
    """DuckDB takes every path for a pattern, so its wildcards are bracketed."""
    return "[" + ", ".join(literal(re.sub(r"([*?\[])", r"[\1]", str(path))) for path in paths) + "]"


def plain_csv_query(layout: Layout, paths: list[Path]) -> str:
    """Selects our columns from the well-formed rows of plain CSV files that share a layout."""
    types = ", ".join(f"c{place}: 'VARCHAR'" for place in range(layout.width))
    columns = ", ".join(f'c{place} AS "{name}"' for name, place in layout.positions.items())
    compression = "gzip" if layout.path.suffix.lower() == ".gz" else "none"
    return (
        f"SELECT {columns} FROM read_csv({path_list(paths)}, columns = {{{types}}}, auto_detect = false, "
        f"header = true, delim = {literal(layout.separator)}, quote = '\"', escape = '\"', ignore_errors = true, "
        f"compression = '{compression}', hive_partitioning = false)"
    )


def trimmed(name: str) -> str:
    """SQL for a column as text without blanks around it. The test in front spares most values the slow trim."""
    text = f'"{name}"::VARCHAR'
    return f"if(regexp_matches({text}, '^[^!-~]|[^!-~]$'), trim({text}, {literal(BLANKS)}), {text})"


def _insert(connection: duckdb.DuckDBPyConnection, name: str, columns: list[str], layout: Layout) -> None:
    present = [column for column in columns if column in layout.positions]
    if count := count_plain_lines(layout):
        source, rows, ragged = f"({plain_csv_query(layout, [layout.path])})", count.rows, count.ragged
    else:
        batches = pa.concat_tables(read_batches(layout))
        source, rows, ragged = "input_batches", len(batches), batches[IS_RAGGED].combine_chunks().true_count
        connection.register(source, batches)
    if ragged:
        raise NextstayError(
            f"{layout.path} has {ragged:,} row(s) with more or fewer values than its header has columns. "
            "Put values that hold the separator in quotes, or export the file again."
        )
    texts = ", ".join(f'{trimmed(column)} AS "{column}"' for column in present)
    cleaned = ", ".join(f'{_cleaned(column)} AS "{column}"' for column in present)
    [(inserted,)] = connection.execute(
        f"INSERT INTO {name} BY NAME SELECT {cleaned}, {literal(str(layout.path))} AS _file "
        f"FROM (SELECT {texts} FROM {source})"
    ).fetchall()
    if not count:
        connection.unregister(source)
    if inserted != rows:
        raise NextstayError(f"{layout.path} has {rows:,} rows, but {inserted:,} were read. Is it still being written?")
    if layout.format == "parquet":
        blank = " AND ".join(f'"{column}" IS NULL' for column in present)
        connection.execute(f"DELETE FROM {name} WHERE _file = {literal(str(layout.path))} AND {blank}")


def _cleaned(name: str) -> str:
    value = f"nullif(regexp_replace({name}, {literal(WRAPPED_ID)}, '\\1\\2'), '')" if is_id(name) else f'"{name}"'
    return f'if("{name}" IN ({", ".join(map(literal, NULL_WORDS))}), NULL, {value})'


def _refuse_faulty_rows(
    connection: duckdb.DuckDBPyConnection, table: str, name: str, columns: list[str], layouts: list[Layout]
) -> None:
    faults = {}
    if any(layout.format != "csv" for layout in layouts):
        faults[LONG_VALUE] = " OR ".join(f'length("{column}") > {MAX_FIELD_CHARACTERS}' for column in columns)
    if "member_id" in columns:
        faults["a member_id that a spreadsheet rounded, like 1.23E+15"] = (
            f"regexp_matches(member_id, {literal(ROUNDED_ID)})"
        )
    for fault, condition in faults.items():
        query = f"SELECT _file, count(*) FROM {name} WHERE {condition} GROUP BY 1 ORDER BY 1 LIMIT 1"
        for file, rows in connection.execute(query).fetchall():
            raise NextstayError(f"{file} has {rows:,} row(s) with {fault}. Correct them, so that nobody is missed.")
