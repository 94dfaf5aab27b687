"""Reading and writing a run's tables without a JVM."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from xxhash import xxh3_128

from nextstay.contracts import contract
from nextstay.warehouse.files import replacing
from nextstay.warehouse.manifest import TableRecord

if TYPE_CHECKING:
    import duckdb


ROWS_PER_GROUP = 2**17
# For files that are sorted, and of which each task wants a slice.
ROWS_PER_SMALL_GROUP = 2**14


@dataclass(frozen=True)
class Part:
    """The members whose ids run from ``first`` to just before ``end``."""

    number: int = 0
    first: str = ""
    end: str | None = None

    def of(self, rows: "duckdb.DuckDBPyRelation") -> "duckdb.DuckDBPyRelation":
        """These members' rows."""
        from duckdb import ColumnExpression, ConstantExpression

        member = ColumnExpression("member_id")
        rows = rows.filter(member >= ConstantExpression(self.first))
        return rows if self.end is None else rows.filter(member < ConstantExpression(self.end))


@dataclass(frozen=True)
class Piece:
    """Files to read, less the rows whose ``key`` is in the file ``hidden``. A table is the union of its pieces."""

    files: list[str]
    key: str = ""
    hidden: str | None = None


@dataclass(frozen=True)
class Tables:
    """Table names and their files. Small enough to send to an executor."""

    root: Path
    records: dict[str, TableRecord]

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, records={name: self.records[name] for name in names})

    def with_records(self, records: dict[str, TableRecord]) -> Self:
        return replace(self, records=self.records | records)

    def files(self, table: str) -> list[str]:
        """The files that the night wrote, without what updates have changed since."""
        return [f"{self.root}/{file}" for file in self._record(table).files]

    def pieces(self, table: str) -> list[Piece]:
        """The table as readers see it, with updates applied. A table that was never written has no pieces."""
        files = self.files(table)
        if not (overlay := self.records[table].overlay):
            return [Piece(files)] if files else []
        added = Piece([f"{self.root}/{overlay.added}"])
        return [Piece(files, overlay.column, f"{self.root}/{overlay.hidden}"), added] if files else [added]

    def rows(self, table: str) -> int:
        return self._record(table).rows

    def is_updated(self, table: str) -> bool:
        return self._record(table).overlay is not None

    def arrow(self, table: str, columns: list[str] | None = None, where: pc.Expression | None = None) -> pa.Table:
        """The rows in memory, in no particular order: for small tables, or a narrow ``where``."""
        schema, found = contract(table).arrow_schema, []
        for piece in self.pieces(table):
            wanted = where
            if piece.hidden:
                is_shown = ~pc.field(piece.key).isin(pq.read_table(piece.hidden, partitioning=None)[0])
                wanted = is_shown if where is None else where & is_shown
            found.append(pq.read_table(piece.files, schema=schema, columns=columns, filters=wanted, partitioning=None))
        return pa.concat_tables(found) if found else schema.empty_table().select(columns or schema.names)

    def relation(self, connection: "duckdb.DuckDBPyConnection", table: str) -> "duckdb.DuckDBPyRelation":
        read, found = partial(connection.read_parquet, hive_partitioning=False), []
        for piece in self.pieces(table):
            rows = read(piece.files)
            if (schema := contract(table).arrow_schema).names != rows.columns and {*rows.columns} < {*schema.names}:
                # Files from an earlier release lack the columns that were added since.
                types = connection.from_arrow(schema.empty_table()).types
                columns = zip(schema.names, types, strict=True)
                rows = rows.select(
                    ", ".join(
                        f'"{name}"' if name in rows.columns else f'NULL::{kind} AS "{name}"' for name, kind in columns
                    )
                )
            found.append(rows.join(read(piece.hidden), piece.key, how="anti") if piece.hidden else rows)
        if not found:
            return connection.from_arrow(contract(table).arrow_schema.empty_table())
        return reduce(lambda rows, more: rows.union(more), found)

    def connect(self, part: Part | None = None) -> "duckdb.DuckDBPyConnection":
        """A DuckDB connection with a view for each table. A task passes its ``part``, and sees no other members."""
        connection = connect()
        if part:
            connection.execute("SET threads = 1; SET parquet_metadata_cache = true")
        for table in self.records:
            rows = self.relation(connection, table)
            (part.of(rows) if part and "member_id" in rows.columns else rows).create_view(table)
        return connection

    def as_trained(self, table: str) -> Self:
        """The same tables, but this one as the night left it: as the stored models know it."""
        if not self.is_updated(table):
            return self
        rows = sum(pq.read_metadata(file).num_rows for file in self.files(table))
        return self.with_records({table: TableRecord(files=self.records[table].files, rows=rows)})

    def record_written(self, step_folder: Path, table: str) -> TableRecord:
        """Describe the parts that ``write_part`` has put in the folder."""
        files, digest = sorted((step_folder / table).glob("*.parquet")), xxh3_128()
        for file in files:
            with file.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
        return TableRecord(
            files=[str(file.relative_to(self.root)) for file in files],
            rows=sum(pq.read_metadata(file).num_rows for file in files),
            digest=digest.hexdigest(),
        )

    def _record(self, table: str) -> TableRecord:
        if table not in self.records:
            raise LookupError(f"The table {table} is not at hand. A step must list what it reads in steps/graph.py")
        return self.records[table]


def part_path(step_folder: Path, table: str, part: int) -> Path:
    return step_folder / table / f"part-{part:05}.parquet"


def write_part(step_folder: Path, table: str, part: int, rows: pa.Table, group_rows: int = ROWS_PER_GROUP) -> None:
    """Store the contract's columns of ``rows``. Writing a part again replaces it, so a task can be retried."""
    schema = contract(table).arrow_schema
    rows = rows.select(schema.names)
    # Parquet stores encoded text as it stores any, and need not look up each value again.
    encoded = [
        given
        for given in rows.schema
        if pa.types.is_dictionary(given.type) and schema.field(given.name).type == given.type.value_type
    ]
    for given in encoded:
        schema = schema.set(schema.get_field_index(given.name), given)
    with replacing(part_path(step_folder, table, part)) as temporary:
        pq.write_table(rows.cast(schema), temporary, group_rows, compression="zstd", store_schema=not encoded)


def connect() -> "duckdb.DuckDBPyConnection":
    """An empty in-memory DuckDB that downloads nothing and spills outside the working directory."""
    import tempfile
    import uuid

    import duckdb

    spill = Path(tempfile.gettempdir()) / f"nextstay-duckdb-{uuid.uuid4().hex}"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection
