"""Reading and writing a run's tables without a JVM."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from xxhash import xxh3_128

from nextstay import memory
from nextstay.contracts import KEEPING_TABLES, Contract, contract
from nextstay.storage import Location
from nextstay.storage.files import content_digest, replacing
from nextstay.storage.parquet import let_read_buckets, open_parquet, read_parquet
from nextstay.warehouse.manifest import TableRecord

if TYPE_CHECKING:
    import duckdb


ROWS_PER_GROUP = 2**17
# For files that are sorted, and of which each task wants a slice.
ROWS_PER_SMALL_GROUP = 2**14
MB_PER_DUCKDB_THREAD = 128  # With less, its operators fail instead of spilling.
FLAGGED_ACCOUNTS = "flagged_accounts"
# What members have done, which models learn from.
ACTIVITY_TABLES = ("bookings", "searches")
_DUCKDB_TYPES = {"text": "VARCHAR", "long": "BIGINT", "binary": "BLOB", "numbers_by_name": "MAP(VARCHAR, DOUBLE)"}

_written: ContextVar[list["WrittenPart"]] = ContextVar("written")


@dataclass(frozen=True)
class Part:
    """The members whose ids run from ``first`` to just before ``end``."""

    number: int = 0
    first: str = ""
    end: str | None = None

    @property
    def condition(self) -> str:
        before_end = "" if self.end is None else f" AND member_id < {literal(self.end)}"
        return f"member_id >= {literal(self.first)}{before_end}"

    def of(self, rows: "duckdb.DuckDBPyRelation") -> "duckdb.DuckDBPyRelation":
        """These members' rows."""
        return rows.filter(self.condition)


@dataclass(frozen=True)
class Piece:
    """Files to read, less the rows whose ``key`` is in the file ``hidden``. A table is the union of its pieces."""

    files: list[str]
    key: str = ""
    hidden: str | None = None
    query: str = ""  # For a table that is not stored: a whole DuckDB query, which gives the rows from ``files``.

    def arrow(
        self, schema: pa.Schema, columns: list[str] | None = None, where: pc.Expression | None = None
    ) -> pa.Table:
        if self.query:
            from pyarrow.dataset import Scanner

            with connect() as connection:
                rows = connection.sql(self.query).to_arrow_reader(ROWS_PER_GROUP)
                return Scanner.from_batches(rows, columns=columns, filter=where).to_table()
        if self.hidden:
            is_shown = ~pc.field(self.key).isin(read_parquet([self.hidden])[0].combine_chunks())
            where = is_shown if where is None else where & is_shown
        return read_parquet(self.files, schema=schema, columns=columns, filters=where)

    def select(self, columns: dict[str, str], is_exact: bool) -> str:
        """A DuckDB query. ``columns`` are the table's, with their types. If ``is_exact``, no others are shown."""
        if self.query:
            return f"FROM ({self.query})"
        stored, shown = open_parquet(self.files[0]).schema_arrow.names, "*"
        if stored != list(columns) and (is_exact or {*stored} < {*columns}):
            # Files from an earlier release lack the columns that were added since.
            shown = ", ".join(
                f'"{name}"' if name in stored else f'NULL::{kind} AS "{name}"' for name, kind in columns.items()
            )
        return f"SELECT {shown} FROM {parquet_source(self.files)} AS stored{self.without_hidden}"

    @property
    def without_hidden(self) -> str:
        """The join that follows the files in a query."""
        return f' ANTI JOIN {parquet_source([self.hidden])} AS hidden USING ("{self.key}")' if self.hidden else ""


def stored_contract(table: str, pieces: list[Piece]) -> Contract:
    """The table's contract with its kept columns, which all of its files have alike."""
    if table not in KEEPING_TABLES or not pieces:
        return contract(table)
    return contract(table).with_kept(open_parquet(pieces[0].files[0]).schema_arrow)


@dataclass(frozen=True)
class WrittenPart:
    """What a task reports of a file that it wrote, so that nobody has to list a folder or read the file back."""

    path: Location
    rows: int
    digest: str


@dataclass(frozen=True)
class Tables:
    """Table names and their files. Small enough to send to an executor."""

    root: Location
    records: dict[str, TableRecord]
    left_out: tuple[str, ...] = ()  # Accounts whose activity ``arrow`` and ``relation`` skip. ``rows`` still counts it.

    def of_people(self) -> Self:
        """Without the bookings and searches of flagged accounts. A run of an earlier release has flagged none."""
        tables = replace(self, records={FLAGGED_ACCOUNTS: TableRecord(files=[], rows=0)} | self.records)
        return replace(tables, left_out=tuple(tables.arrow(FLAGGED_ACCOUNTS, ["member_id"])[0].to_pylist()))

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, records={name: self.records[name] for name in names})

    def only_or_empty(self, names: Iterable[str]) -> Self:
        """Like ``only``, but a table that is newer than the run is empty."""
        return replace(self, records={name: self.records.get(name, TableRecord(files=[], rows=0)) for name in names})

    def with_records(self, records: dict[str, TableRecord]) -> Self:
        return replace(self, records=self.records | records)

    def files(self, table: str) -> list[str]:
        """The files that the night wrote, without what updates have changed since."""
        return [f"{self.root}/{file}" for file in self._record(table).files]

    def pieces(self, table: str) -> list[Piece]:
        """The table as readers see it, with updates applied. A table that was never written has no pieces."""
        files = self.files(table)
        if self.records[table].sources:
            return [self._query_piece(table)]
        if not (overlay := self.records[table].overlay):
            return [Piece(files)] if files else []
        added = Piece([f"{self.root}/{overlay.added}"])
        return [Piece(files, overlay.column, f"{self.root}/{overlay.hidden}"), added] if files else [added]

    def _query_piece(self, table: str) -> Piece:
        sources = {name: [f"{self.root}/{file}" for file in own] for name, own in self.records[table].sources.items()}
        views = ", ".join(f"{name} AS (FROM {parquet_source(files)})" for name, files in sources.items())
        return Piece(
            [file for files in sources.values() for file in files], query=f"WITH {views} {contract(table).query}"
        )

    def kept(self, table: str) -> dict[str, str]:
        """The group's own columns, each with its type: text, long, double, bool, date or timestamp.

        Only who asks for them gets them, so that their names cannot clash with those in our own queries.
        """
        columns = stored_contract(table, self.pieces(table)).columns
        return {name: column.type for name, column in columns.items() if column.kept}

    def schema(self, table: str, with_kept: bool = False) -> pa.Schema:
        return (stored_contract(table, self.pieces(table)) if with_kept else contract(table)).arrow_schema

    def rows(self, table: str) -> int:
        return self._record(table).rows

    def is_updated(self, table: str) -> bool:
        return self._record(table).overlay is not None

    def arrow(self, table: str, columns: list[str] | None = None, where: pc.Expression | None = None) -> pa.Table:
        """The rows in memory, in no particular order: for small tables, or a narrow ``where``."""
        schema = self.schema(table, with_kept=not contract(table).columns.keys() >= set(columns or ()))
        if self.left_out and table in ACTIVITY_TABLES:
            is_person = ~pc.field("member_id").isin(self.left_out)
            where = is_person if where is None else where & is_person
        found = [piece.arrow(schema, columns, where) for piece in self.pieces(table)]
        return pa.concat_tables(found) if found else schema.empty_table().select(columns or schema.names)

    def relation(
        self, connection: "duckdb.DuckDBPyConnection", table: str, with_kept: bool = False
    ) -> "duckdb.DuckDBPyRelation":
        return connection.sql(self._query(table, with_kept))

    def connect(self, part: Part | None = None, with_kept: bool = False) -> "duckdb.DuckDBPyConnection":
        """A DuckDB connection with a view for each table. A task passes its ``part``, and sees no other members."""
        statements = ["SET threads = 1", "SET parquet_metadata_cache = true"] if part else []
        for table in self.records:
            query = self._query(table, with_kept)
            if part and "member_id" in contract(table).columns:
                query = f"FROM ({query}) WHERE {part.condition}"
            # Most views are never read, and binding them all would take longer than a small command's own queries.
            statements.append(f'CREATE VIEW "{table}" WITH (DEFER_BINDING) AS {query}')
        connection = connect()
        if statements:
            connection.execute(";".join(statements))
        return connection

    def _query(self, table: str, with_kept: bool) -> str:
        columns = stored_types(stored_contract(table, self.pieces(table)) if with_kept else contract(table))
        queries = [piece.select(columns, is_exact=table in KEEPING_TABLES) for piece in self.pieces(table)]
        query = " UNION ALL ".join(queries) or select_no_rows(columns)
        if self.left_out and table in ACTIVITY_TABLES:
            return f"FROM ({query}) WHERE member_id NOT IN ({', '.join(map(literal, self.left_out))})"
        return query

    def connect_to(self, names: Iterable[str]) -> "duckdb.DuckDBPyConnection":
        """With views of these tables only, which is quicker. One that is newer than the run is empty."""
        return self.only_or_empty(names).connect()

    def as_trained(self, table: str) -> Self:
        """The same tables, but this one as the night left it: as the stored models know it."""
        if not self.is_updated(table):
            return self
        rows = sum(open_parquet(file).metadata.num_rows for file in self.files(table))
        return self.with_records({table: TableRecord(files=self.records[table].files, rows=rows)})

    def name_of(self, path: Location) -> str:
        """What a manifest calls the file or folder."""
        return str(path).removeprefix(f"{self.root}/")

    def record_of(self, parts: Iterable[WrittenPart]) -> TableRecord:
        """The table that these parts make up."""
        parts = sorted(parts, key=lambda part: part.path.name)
        return TableRecord(
            files=[self.name_of(part.path) for part in parts],
            rows=sum(part.rows for part in parts),
            digest=xxh3_128("".join(part.digest for part in parts).encode()).hexdigest(),
        )

    def _record(self, table: str) -> TableRecord:
        if table not in self.records:
            raise LookupError(f"The table {table} is not at hand. A step must list what it reads in steps/graph.py")
        return self.records[table]


def literal(text: object) -> str:
    """A quoted string, for statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def parquet_source(files: list[str], by_name: bool = False) -> str:
    return f"read_parquet([{', '.join(map(literal, files))}], hive_partitioning = false, union_by_name = {by_name})"


def stored_types(table: Contract) -> dict[str, str]:
    """Each column that is stored, with DuckDB's name for its type."""
    return {name: _duckdb_type(column.type) for name, column in table.columns.items() if not column.private}


def _duckdb_type(kind: str) -> str:
    scalar = kind.removeprefix("list of ")
    return _DUCKDB_TYPES.get(scalar, scalar.upper()) + "[]" * (scalar != kind)


def select_no_rows(columns: dict[str, str]) -> str:
    nulls = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in columns.items())
    return f"SELECT {nulls} WHERE false"


def part_path(step_folder: Location, table: str, part: int) -> Location:
    return step_folder / table / f"part-{part:05}.parquet"


def write_part(
    step_folder: Location,
    table: str,
    part: int,
    rows: pa.Table,
    group_rows: int = ROWS_PER_GROUP,
    kept: Iterable[str] = (),
) -> WrittenPart:
    """Store the contract's and the ``kept`` columns. Writing a part again replaces it, so a task can be retried."""
    schema = pa.schema([*contract(table).arrow_schema, *map(rows.field, kept)])
    rows = rows.select(schema.names)
    # Parquet stores encoded text as it stores any, and need not look up each value again.
    encoded = [
        given
        for given in rows.schema
        if pa.types.is_dictionary(given.type) and schema.field(given.name).type == given.type.value_type
    ]
    for given in encoded:
        schema = schema.set(schema.get_field_index(given.name), given)
    options: dict[str, object] = {"row_group_size": group_rows, "compression": "zstd", "store_schema": not encoded}
    # Looking values up in a dictionary is wasted on columns whose values seldom repeat.
    options["use_dictionary"] = [
        f"{column.name}.list.element" if pa.types.is_list(column.type) else column.name
        for column in schema
        if not (
            (pa.types.is_floating(column.type) and column.name != "distance_km") or pa.types.is_timestamp(column.type)
        )
        and [column.name] != contract(table).key
    ]
    return store_part(step_folder, table, part, partial(pq.write_table, rows.cast(schema), **options))


def store_part(step_folder: Location, table: str, part: int, write: Callable[[str], object]) -> WrittenPart:
    """Store the Parquet file that ``write`` makes at the local path that it is given."""
    with replacing(path := part_path(step_folder, table, part)) as temporary:
        write(str(temporary))
        written = WrittenPart(path, pq.read_metadata(temporary).num_rows, content_digest(temporary))
    _written.get([]).append(written)
    return written


@contextmanager
def collecting_parts() -> Iterator[list[WrittenPart]]:
    """Yield a list that gains each part which this thread writes in the block."""
    token = _written.set([])
    try:
        yield _written.get()
    finally:
        _written.reset(token)


def connect() -> "duckdb.DuckDBPyConnection":
    """An empty in-memory DuckDB that downloads nothing, and spills to a temporary folder past its share of memory."""
    import tempfile
    import uuid

    import duckdb

    spill = Path(tempfile.gettempdir()) / f"nextstay-duckdb-{uuid.uuid4().hex}"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    limit_mb = int(memory.CONNECTION_SHARE * memory.budget_gb() * 1024)
    connection.execute(
        f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET memory_limit = '{limit_mb}MiB';"
        f"SET threads = least(current_setting('threads'), {limit_mb // MB_PER_DUCKDB_THREAD})"
    )
    let_read_buckets(connection)
    return connection


def kept_connection(prepare: Callable[["duckdb.DuckDBPyConnection"], object] = id) -> "duckdb.DuckDBPyConnection":
    """This thread's own, for tasks that ask batch after batch. ``prepare`` is called on it once."""
    return _kept_connection(threading.get_ident(), prepare)


@cache  # Not a threading.local, whose values crash the fork that launches Spark.
def _kept_connection(
    _thread: int, prepare: Callable[["duckdb.DuckDBPyConnection"], object]
) -> "duckdb.DuckDBPyConnection":
    prepare(connection := connect().execute("SET threads = 1"))
    return connection
