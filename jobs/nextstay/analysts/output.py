"""Printing a query's rows."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, count, islice
from typing import Any, Literal

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Format = Literal["table", "csv", "json"]

TABLE_ROWS = 1000
FORMULA = re.compile(r"\s*[=+\-@](?![\d.]+$)")
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_rows(result: pa.RecordBatchReader, style: Format) -> None:
    {"table": _print_table, "csv": _print_csv, "json": _print_json}[style](result.schema.names, _rows(result))


def _rows(result: pa.RecordBatchReader) -> Iterator[tuple[Any, ...]]:
    for batch in result:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _print_table(names: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for name in names:
        table.add_column(Text(name), overflow="fold")
    for row in islice(rows, TABLE_ROWS):
        table.add_row(*(Text(CONTROL_CHARACTERS.sub(" ", as_text(value))) for value in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
    if next(rows, None):
        print(f"Only the first {TABLE_ROWS:,} rows are shown. --format csv or json gives them all.", file=sys.stderr)


def as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1 else str(round(value, 4))
    return "" if value is None else str(value)


def _print_csv(names: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(names)
    writer.writerows(
        [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row] for row in rows
    )


def _print_json(names: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    keys: list[str] = []
    for name in names:  # A join can give two columns one name, and an object would keep only the last.
        spellings = chain([name], (f"{name}_{number}" for number in count(1)))
        keys.append(next(key for key in spellings if key not in keys))
    print("[", end="")
    for number, row in enumerate(rows):
        record = _json_value(dict(zip(keys, row, strict=True)))
        print(",\n" if number else "", json.dumps(record, default=str, ensure_ascii=False), sep="", end="")
    print("]")


def _json_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_json_value, value))
    if isinstance(value, Decimal):  # DuckDB's sums of integers.
        return int(value) if value == int(value) else float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
