"""Reading an input table into DuckDB as text, for the export, which takes addresses and consent from the files."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import reduce

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from nextstay.contracts import file_columns
from nextstay.errors import NextstayError
from nextstay.settings.inputs import InputSettings
from nextstay.sources.columns import is_id
from nextstay.sources.meanings import ParsedRows
from nextstay.sources.parsing.formats import Clues
from nextstay.sources.parsing.text import clean_ids, clean_text, emptied, is_rounded, is_too_long
from nextstay.sources.splits import Split, open_table
from nextstay.sources.validate import Context, read_flag
from nextstay.sources.values import IS_RAGGED, LONG_VALUE, NO_CONSENT_WORDS
from nextstay.storage import Location, location

RAGGED = (
    "more or fewer values than its header has columns. "
    "Put values that hold the separator in quotes, or export the file again."
)
REMEDY = "Correct them, so that nobody is missed."


def read_text_table(
    connection: duckdb.DuckDBPyConnection, table: str, paths: Sequence[Location], settings: InputSettings
) -> str:
    return read_text_splits(connection, table, _whole_files(table, paths, settings), settings)


def read_text_splits(
    connection: duckdb.DuckDBPyConnection, table: str, splits: Iterable[tuple[object, Split]], settings: InputSettings
) -> str:
    """Make a temporary table of the schema's columns as cleaned text, and ``_file``, and return its name.

    A row that cannot be read is an error, because it could be the one that withdraws consent.
    """
    name, columns = f"input_{table}", [*(name for name in file_columns(table) if name != "is_deleted"), "_file"]
    declared = ", ".join(f'"{column}" VARCHAR' for column in columns)
    connection.execute(f"CREATE OR REPLACE TEMP TABLE {name} ({declared})")
    context = Context(table, settings, date.today(), datetime.max)
    for path, split in splits:
        faults: dict[str, int] = {}
        for batch in split.batches():
            rows = _cleaned(batch, split, context, faults)
            rows = rows.append_column("_file", pa.repeat(str(path), len(rows)))
            connection.register("input_batch", rows).execute(f"INSERT INTO {name} BY NAME FROM input_batch")
            connection.unregister("input_batch")
        for fault, count in faults.items():
            if count:
                raise NextstayError(f"{split.file} has {count:,} row(s) with {fault}")
    return name


def _whole_files(table: str, paths: Sequence[Location], settings: InputSettings) -> Iterator[tuple[Location, Split]]:
    """Each with the path that it has, or that its ZIP file has."""
    splits = {split.file: split.whole or split for split in open_table(table, paths, settings).splits}
    for file, split in splits.items():
        yield next(place for place in (location(file), *location(file).parents) if place in paths), split


def _cleaned(batch: pa.Table, split: Split, context: Context, faults: dict[str, int]) -> pa.Table:
    def count(fault: str, rows: int) -> None:
        faults[fault] = faults.get(fault, 0) + rows

    count(RAGGED, len(batch) * (IS_RAGGED in batch.column_names))
    flags, columns = ParsedRows(len(batch), context.settings, context.known_until), {}
    for name in batch.column_names:
        if name.startswith("is_deleted"):
            read_flag(flags, name, batch[name].combine_chunks(), context, Clues())
        elif name in file_columns(context.table):
            cells = clean_text(batch[name].combine_chunks().cast(pa.string()))
            columns[name] = clean_ids(cells) if is_id(name) else cells
            count(f"{LONG_VALUE}. {REMEDY}", is_too_long(cells).true_count)
    if "member_id" in columns:
        rounded = is_rounded(columns["member_id"]).true_count
        count(f"a member_id that a spreadsheet rounded, like 1.23E+15. {REMEDY}", rounded)
    if (consent := columns.get("email_consent")) is not None and flags.flags:
        # A row that is deleted, or may be, gives no consent. Its no still counts.
        is_deleted = reduce(pc.or_, (unclear for _, unclear in flags.unreadable_flags), flags.flag("is_deleted")[0])
        says_no = pc.is_in(pc.utf8_lower(consent), pa.array(NO_CONSENT_WORDS))
        columns["email_consent"] = emptied(consent, pc.and_not(is_deleted, says_no))
    rows = pa.table(columns)
    # Empty lines have been left out already, but other formats have no lines.
    return rows if split.headings else rows.filter(reduce(pc.or_, map(pc.is_valid, columns.values())))
