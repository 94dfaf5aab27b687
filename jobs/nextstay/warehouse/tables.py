"""Reading and writing a run's tables without a JVM."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from nextstay.warehouse.contracts import contract
from nextstay.warehouse.files import replacing
from nextstay.warehouse.manifest import TableRecord

if TYPE_CHECKING:
    import duckdb
    import pyarrow.compute as pc


@dataclass(frozen=True)
class Tables:
    """Table names and their files. Small enough to send to an executor."""

    root: Path
    records: dict[str, TableRecord]

    def files(self, table: str) -> list[str]:
        return [str(self.root / file) for file in self.records[table].files]

    def rows(self, table: str) -> int:
        return self.records[table].rows

    def arrow(self, table: str, columns: list[str] | None = None, where: "pc.Expression | None" = None) -> pa.Table:
        """The rows in memory, in no particular order: for small tables, or a narrow ``where``."""
        schema = contract(table).arrow_schema
        return pq.read_table(self.files(table), schema=schema, columns=columns, filters=where, partitioning=None)

    def connect(self) -> "duckdb.DuckDBPyConnection":
        """A DuckDB connection with a view for each table."""
        connection = connect()
        for table in self.records:
            connection.read_parquet(self.files(table), hive_partitioning=False).create_view(table)
        return connection


def write_part(step_folder: Path, table: str, part: int, rows: pa.Table) -> None:
    """Store the contract's columns of ``rows``. Writing a part again replaces it, so a task can be retried."""
    schema = contract(table).arrow_schema
    with replacing(step_folder / table / f"part-{part:05}.parquet") as draft:
        pq.write_table(rows.select(schema.names).cast(schema), draft, compression="zstd", row_group_size=2**17)


def connect() -> "duckdb.DuckDBPyConnection":
    """An empty in-memory DuckDB that downloads nothing and spills outside the working directory."""
    import tempfile
    import uuid

    import duckdb

    spill = Path(tempfile.gettempdir()) / f"nextstay-duckdb-{uuid.uuid4().hex}"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection
