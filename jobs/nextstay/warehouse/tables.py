"""Reading and writing a run's tables without a JVM."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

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


@dataclass(frozen=True)
class Tables:
    """Table names and their files. Small enough to send to an executor."""

    root: Path
    records: dict[str, TableRecord]

    def files(self, table: str) -> list[str]:
        """The files that the night wrote. Only ``arrow`` and ``connect`` show what updates have changed since."""
        return [f"{self.root}/{file}" for file in self.records[table].files]

    def rows(self, table: str) -> int:
        return self.records[table].rows

    def arrow(self, table: str, columns: list[str] | None = None, where: pc.Expression | None = None) -> pa.Table:
        """The rows in memory, in no particular order: for small tables, or a narrow ``where``."""
        read = partial(pq.read_table, schema=contract(table).arrow_schema, columns=columns, partitioning=None)
        if not (overlay := self.records[table].overlay):
            return read(self.files(table), filters=where)
        is_shown = ~pc.field(overlay.column).isin(pq.read_table(self.root / overlay.hidden, partitioning=None)[0])
        shown = read(self.files(table), filters=is_shown if where is None else where & is_shown)
        return pa.concat_tables([shown, read(self.root / overlay.added, filters=where)])

    def connect(self, part: Part | None = None) -> "duckdb.DuckDBPyConnection":
        """A DuckDB connection with a view for each table. A task passes its ``part``, and sees no other members."""
        from duckdb import ColumnExpression, ConstantExpression

        connection = connect()
        if part:
            connection.execute("SET threads = 1; SET parquet_metadata_cache = true")
        read, member = partial(connection.read_parquet, hive_partitioning=False), ColumnExpression("member_id")
        for table, record in self.records.items():
            rows = read(self.files(table))
            if overlay := record.overlay:
                rows = rows.join(read(str(self.root / overlay.hidden)), overlay.column, how="anti")
                rows = rows.union(read(str(self.root / overlay.added)))
            if part and "member_id" in rows.columns:
                rows = rows.filter(member >= ConstantExpression(part.first))
                rows = rows if part.end is None else rows.filter(member < ConstantExpression(part.end))
            rows.create_view(table)
        return connection

    def as_trained(self, table: str) -> Self:
        """The same tables, but this one as the night left it: as the stored models know it."""
        if not self.records[table].overlay:
            return self
        rows = sum(pq.read_metadata(file).num_rows for file in self.files(table))
        return replace(self, records=self.records | {table: TableRecord(files=self.records[table].files, rows=rows)})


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
    with replacing(step_folder / table / f"part-{part:05}.parquet") as temporary:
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
