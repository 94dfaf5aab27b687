"""Reading a file's rows. Spark and DuckDB read a plain file themselves; any other goes through Arrow batches."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nextstay.encoding import open_bytes, open_text
from nextstay.errors import NextstayError
from nextstay.sources.columns import column_of
from nextstay.sources.layout import Layout, reading
from nextstay.sources.values import BLANKS
from nextstay.sources.workbooks import sheet_rows

MAX_FIELD_CHARACTERS = 131_072  # The csv module's own limit.
LONG_VALUE = f"a value over the limit of {MAX_FIELD_CHARACTERS:,} characters"
MAX_LINE_CHARACTERS = 32 * MAX_FIELD_CHARACTERS
BATCH_ROWS = 20_000
SCAN_BYTES = 8 * 2**20
# The column of a batch that says whether the row has more or fewer cells than the header.
IS_RAGGED = "_is_ragged"


@dataclass(frozen=True)
class LineCount:
    rows: int
    ragged: int


def count_plain_lines(layout: Layout) -> LineCount | None:
    """Count the rows of a plain CSV file: UTF-8, the header first, then one row on each line. None for any other.

    Such a file can be split at any line end, and every CSV parser reads it alike.
    """
    if layout.format != "csv" or layout.encoding not in ("utf-8", "utf-8-sig") or layout.title_rows:
        return None
    separator = f"\\x{ord(layout.separator):02x}"
    cell = rf'(?:"(?:[^"\r]|"")*"|[^"\r{separator}]*)'
    rows = ragged = 0
    with reading(layout.table, layout.path), open_bytes(layout.path) as file:
        header = file.readline(MAX_FIELD_CHARACTERS)
        line_end = b"\r\n" if header.endswith(b"\r\n") else b"\n"
        if not header.endswith(b"\n") or b"\r" in header.removesuffix(line_end) or header.count(b'"') % 2:
            return None
        while chunk := file.read(SCAN_BYTES) + file.readline(MAX_LINE_CHARACTERS):
            lines = pc.split_pattern(pa.array([chunk.decode()]), "\n").flatten()
            if line_end == b"\r\n":
                if chunk.count(b"\n") != chunk.count(line_end):
                    return None
                lines = pc.ascii_rtrim(lines, "\r")
            lengths = pc.binary_length(lines)
            lines = lines.filter(pc.greater(lengths, 0))
            if pc.max(lengths).as_py() > MAX_FIELD_CHARACTERS or b"\x00" in chunk or b"\r\r" in chunk:
                return None
            if pc.any(pc.equal(pc.utf8_ltrim(lines, f'{BLANKS}"{layout.separator}'), "")).as_py():
                return None
            fits = pc.match_substring_regex(lines, f"^{cell}(?:{separator}{cell}){{{layout.width - 1}}}$")
            others = lines.filter(pc.invert(fits))
            if pc.match_substring_regex(others, f"^{cell}(?:{separator}{cell})*$").false_count:
                return None
            rows, ragged = rows + len(lines), ragged + len(others)
    return LineCount(rows, ragged)


def read_batches(layout: Layout) -> Iterator[pa.Table]:
    """At least one batch of the file's rows under our names, with IS_RAGGED. Empty rows of text are left out."""
    with reading(layout.table, layout.path):
        if layout.format == "parquet":
            yield from _parquet_batches(layout)
            return
        rows = _csv_rows(layout) if layout.format == "csv" else sheet_rows(layout.path, layout.sheet)
        rows = islice(rows, layout.title_rows + 1, None)
        while True:
            batch = list(islice(rows, BATCH_ROWS))
            yield _text_batch(layout, pa.array(batch, pa.list_(pa.string())))
            if len(batch) < BATCH_ROWS:
                return


def _csv_rows(layout: Layout) -> Iterator[list[str]]:
    with open_text(layout.path, layout.encoding) as text:
        lines = iter(partial(text.readline, MAX_LINE_CHARACTERS), "")
        # A title may quote as it likes. Below it, a stray quote could swallow the rows that follow.
        above = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
        reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
        try:
            yield from islice(above, layout.title_rows + 1)
            yield from reader
        except csv.Error as error:
            cause = "a quote is not closed, or text follows a closing quote"
            if "field limit" in str(error):
                cause = f"{LONG_VALUE}, or a quote that is not closed"
            raise NextstayError(
                f"{layout.path}, line {above.line_num + reader.line_num:,} or above: {cause}. "
                'Correct the value. One that holds a quote goes in quotes, with its own doubled: "the ""Ritz"" bar". '
                "A backslash does not escape it, so a file from Spark needs the write option escape='\"'."
            ) from None


def _text_batch(layout: Layout, rows: pa.Array) -> pa.Table:
    rows = rows.filter(pc.not_equal(pc.utf8_ltrim(pc.binary_join(rows, ""), BLANKS), ""))
    starts, widths = rows.offsets.to_numpy()[:-1], np.diff(rows.offsets.to_numpy())
    columns = {
        name: rows.values.take(pa.array(starts + place, mask=widths <= place))
        for name, place in layout.positions.items()
    }
    return pa.table(columns | {IS_RAGGED: widths != layout.width})


def _parquet_batches(layout: Layout) -> Iterator[pa.Table]:
    names = {ours: layout.header[place] for ours, place in layout.positions.items()}
    with pq.ParquetFile(layout.path, coerce_int96_timestamp_unit="us") as file:
        batches = file.iter_batches(10 * BATCH_ROWS, columns=sorted(set(names.values())))
        for batch in batches if file.metadata.num_rows else [pa.RecordBatch.from_pylist([], file.schema_arrow)]:
            columns = {ours: _usable(layout, ours, batch[theirs]) for ours, theirs in names.items()}
            yield pa.table(columns | {IS_RAGGED: np.zeros(len(batch), bool)})


def usable_type(table: str, name: str, stored: pa.DataType) -> pa.DataType:
    """The type in which a Parquet column is handed on: its own if that suits our column, or else text."""
    wanted, types = column_of(table, name).type, pa.types
    if wanted in ("date", "timestamp") and types.is_timestamp(stored):
        return pa.timestamp("us", None if is_local_time(table, name) else stored.tz and "UTC")
    if wanted.startswith("list") and (types.is_list(stored) or types.is_large_list(stored)):
        return pa.list_(pa.string())
    is_number = types.is_signed_integer(stored) or stored in (pa.float32(), pa.float64()) or types.is_decimal128(stored)
    suits = {
        "text": types.is_signed_integer(stored),
        "date": types.is_date32(stored),
        "timestamp": types.is_date32(stored),
    }
    return stored if suits.get(wanted, is_number and wanted in ("int", "long", "float", "double")) else pa.string()


def is_local_time(table: str, name: str) -> bool:
    """Days, and the times of events, are kept as the clock on the spot shows them."""
    return table == "events" or column_of(table, name).type == "date"


def _usable(layout: Layout, name: str, values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    wanted = usable_type(layout.table, name, values.type)
    try:
        if pa.types.is_timestamp(wanted):
            return (values if wanted.tz else pc.local_timestamp(values)).cast(wanted, safe=False)
        if pa.types.is_floating(values.type) and wanted == pa.string():
            # A data frame turns whole-number ids into floats as soon as one is missing.
            exact = 2.0 ** (53 if values.type == pa.float64() else 24)
            values = values.cast(pa.float64())
            is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), exact))
            return pc.if_else(is_whole, values.cast(pa.int64(), safe=False).cast(wanted), values.cast(wanted))
        return values.cast(wanted)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise NextstayError(
            f"{layout.path}: {name} has the type {values.type}, which cannot be read as "
            f"{column_of(layout.table, name).type}. Export it as text."
        ) from None
