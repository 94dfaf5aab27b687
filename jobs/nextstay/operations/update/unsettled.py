"""Setting aside, without a JVM, the input rows that the run plainly holds already.

This decides nothing. A row is set aside only if a plain cast of every cell gives the stored row, and all others go
through the ingest's rules. So a spelling that is not known here costs time, and never a change.
"""

from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from nextstay.sources.columns import column_of
from nextstay.sources.rows import IS_RAGGED
from nextstay.sources.text import literal
from nextstay.sources.values import NULL_WORDS, mask_addresses
from nextstay.steps.ingest.cells import CellReader
from nextstay.steps.ingest.sources import Source, file_name

SQL_TYPES = {"text": "VARCHAR", "long": "BIGINT"}
DAY_ORDERS = {"day_first": ("%d", "%m", "%Y"), "month_first": ("%m", "%d", "%Y")}
CLOCKS = (" %H:%M:%S", " %H:%M", "")


def unsettled_bookings(
    connection: duckdb.DuckDBPyConnection, sources: list[Source], cells: CellReader, input_dir: Path, folder: Path
) -> tuple[list[Source], int]:
    """All rows of the bookings that have a row unlike the stored one, and how many rows have the wrong width."""
    marked = []
    for source in sources:
        read = {name: _plain_value(source, name, cells) for name in source.types}
        is_unread = " OR ".join(
            f"({_cell(source, name)} IS NOT NULL AND {value} IS NULL)" for name, value in read.items()
        )
        stored = f"SELECT hash({', '.join(read)}) FROM bookings"
        is_unsettled = f"{is_unread} OR hash({', '.join(read.values())}) NOT IN ({stored})"
        marked.append(f"SELECT if({is_unsettled}, {_booking(source)}, NULL) AS booking FROM ({source.text_query()})")
    counted = f"SELECT booking, count(*) AS row_count FROM ({' UNION ALL '.join(marked)}) GROUP BY booking"
    connection.execute(f"CREATE OR REPLACE TEMPORARY TABLE unsettled AS {counted}")
    [(well_formed,)] = connection.execute("SELECT coalesce(sum(row_count), 0) FROM unsettled").fetchall()
    is_kept = "{} IN (SELECT booking FROM unsettled WHERE booking IS NOT NULL)"
    narrowed = _narrowed(
        connection, sources, [is_kept.format(_booking(source)) for source in sources], input_dir, folder
    )
    return narrowed, sum(source.rows for source in sources) - well_formed


def unknown_rows(
    connection: duckdb.DuckDBPyConnection, table: str, key: str, sources: list[Source], input_dir: Path, folder: Path
) -> list[Source]:
    """The rows whose id, as it is written, is not in the run."""
    is_kept = f"{key}::VARCHAR NOT IN (SELECT {key} FROM {table})"
    return _narrowed(connection, sources, [is_kept] * len(sources), input_dir, folder)


def _narrowed(
    connection: duckdb.DuckDBPyConnection, sources: list[Source], conditions: list[str], input_dir: Path, folder: Path
) -> list[Source]:
    """Staged copies of the rows that meet their source's condition. They lie in the warehouse, so hold no address."""
    folder.mkdir(parents=True)
    narrowed = []
    for number, (source, condition) in enumerate(zip(sources, conditions, strict=True)):
        schema = pa.schema(source.types | {"_file": pa.string(), IS_RAGGED: pa.bool_()})
        path, file = folder / f"{number}.parquet", literal(_given_name(source, input_dir))
        query = f"SELECT *, {file} AS _file, false AS {IS_RAGGED} FROM ({source.text_query()}) WHERE {condition}"
        with pq.ParquetWriter(path, schema) as writer:
            for batch in connection.sql(query).to_arrow_reader():
                columns = batch.select(schema.names).cast(schema).columns
                masked = [mask_addresses(cells) if cells.type == pa.string() else cells for cells in columns]
                writer.write_table(pa.table(masked, schema))
        if rows := pq.read_metadata(path).num_rows:
            names = {name: name for name in source.types}
            narrowed.append(replace(source, kind="staged", stored_names=names, paths=[path], rows=rows))
    return narrowed


def _given_name(source: Source, input_dir: Path) -> str:
    """The user's file, or the folder if several files are read in one go."""
    is_one_file = len(source.paths) == 1
    return file_name(source.layout.path if is_one_file else source.layout.path.parent, input_dir)


def _cell(source: Source, name: str) -> str:
    if not source.is_text(name):
        return name
    return f"if({name} IN ({', '.join(map(literal, NULL_WORDS))}), NULL, {name})"


def _booking(source: Source) -> str:
    """What all rows of one booking share. Without an id, that is the member."""
    ids = [f"{_cell(source, name)}::VARCHAR" for name in ("booking_id", "member_id") if name in source.types]
    return f"coalesce({', '.join(ids)}, '')"


def _plain_value(source: Source, name: str, cells: CellReader) -> str:
    kind, cell = column_of("bookings", name).type, _cell(source, name)
    if source.is_text(name) and kind == "double" and cells.decimal_mark == ",":
        cell = f"replace({cell}, ',', '.')"
    if source.is_text(name) and kind in ("date", "timestamp") and cells.date_order:
        formats = [mark.join(DAY_ORDERS[cells.date_order]) + clock for mark in "/.-" for clock in CLOCKS]
        cell = f"coalesce(try_strptime({cell}, {formats}), try_cast({cell} AS TIMESTAMP))"
    value = f"try_cast({cell} AS {SQL_TYPES.get(kind, kind)})"
    if kind == "timestamp" and cells.time_zone:
        return f"timezone({literal(str(cells.time_zone))}, {value})::TIMESTAMP"
    return value
