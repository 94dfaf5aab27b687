"""The record of what was exported.

A send's members and slots are files of their own, and count only once ``ledger_sends`` lists the send. That one file is
replaced in one step, so a process killed at any moment leaves a send recorded whole or not at all. Whoever writes holds
``warehouse.lock("ledger")``; readers need no lock.
"""

import hashlib
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.settings.base import suggestion
from nextstay.storage import Location
from nextstay.storage.files import replacing
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import Part

PER_SEND = ("ledger_members", "ledger_slots")
WHOLE = ("ledger_sends", "ledger_suppression_files")


@dataclass(frozen=True)
class Send:
    """A row of ``ledger_sends``."""

    send_id: str
    campaign: str
    send_date: date
    kind: str
    priority: int
    rules: str
    run_id: str
    exported_at: datetime
    folders: list[str]
    voided_at: datetime | None = None


def now() -> datetime:
    """UTC without a zone, as tables store it."""
    return datetime.now(UTC).replace(tzinfo=None)


def read(warehouse: Warehouse, table: str) -> pa.Table:
    path = warehouse.area("ledger") / f"{table}.parquet"
    if not path.exists():
        return contract(table).arrow_schema.empty_table()
    # Read through one handle, since a writer may replace the file meanwhile.
    return pq.ParquetFile(pa.BufferReader(path.read_bytes())).read()


def write(warehouse: Warehouse, table: str, rows: list[dict[str, Any]]) -> None:
    with replacing(warehouse.area("ledger") / f"{table}.parquet") as temporary:
        pq.write_table(pa.Table.from_pylist(rows, contract(table).arrow_schema), temporary)


def sends(warehouse: Warehouse) -> list[Send]:
    return [Send(**row) for row in read(warehouse, "ledger_sends").to_pylist()]


def find(warehouse: Warehouse, campaign: str, send_date: date) -> Send | None:
    wanted = (campaign, send_date, None)
    return next((send for send in sends(warehouse) if (send.campaign, send.send_date, send.voided_at) == wanted), None)


def require(warehouse: Warehouse, campaign: str, send_date: date | None) -> list[Send]:
    """The campaign's send of that date, or all its sends in order of date."""
    counted = sorted((send for send in sends(warehouse) if not send.voided_at), key=lambda send: send.send_date)
    own = [send for send in counted if send.campaign == campaign]
    if not own:
        hint = suggestion(campaign, {send.campaign for send in counted})
        raise NextstayError(f"The ledger has no send of {campaign!r}: it was never exported, or was voided.{hint}")
    if found := [send for send in own if send_date in (None, send.send_date)]:
        return found
    dates = ", ".join(str(send.send_date) for send in own[-10:])
    raise NextstayError(f"{campaign} has no send on {send_date}. Pass one of its dates as --send-date: {dates}.")


def attach(
    connection: DuckDBPyConnection, warehouse: Warehouse, only: list[Send] | None = None, part: Part | None = None
) -> None:
    """Add the ledger's views, empty if nothing was exported. ``only`` and ``part`` limit members and slots."""
    whole = {table: read(warehouse, table) for table in WHOLE}
    for table, rows in whole.items():
        connection.from_arrow(rows).create_view(table)
    listed = [Send(**row) for row in whole["ledger_sends"].to_pylist()] if only is None else only
    for table in PER_SEND:
        view = connection.from_arrow(contract(table).arrow_schema.empty_table())
        if files := [str(_file(warehouse, table, send)) for send in listed if not send.voided_at]:
            # A send's files are never rewritten, so a column that was added since is null for it.
            stored = connection.read_parquet(files, hive_partitioning=False, union_by_name=True)
            columns = zip(view.columns, view.types, strict=True)
            view = stored.project(
                ", ".join(name if name in stored.columns else f"NULL::{kind} AS {name}" for name, kind in columns)
            )
        (part.of(view) if part else view).create_view(table)


def files(warehouse: Warehouse) -> dict[str, list[str]]:
    """The files that hold each table's rows. Those of voided sends do not count."""
    counted = [send for send in sends(warehouse) if not send.voided_at]
    whole = {table: warehouse.area("ledger") / f"{table}.parquet" for table in WHOLE}
    per_send = {table: [str(_file(warehouse, table, send)) for send in counted] for table in PER_SEND}
    return per_send | {table: [str(path)] for table, path in whole.items() if path.exists()}


def digest(warehouse: Warehouse) -> str:
    """Changes with every export and void that changes the ledger."""
    return hashlib.sha256(repr([read(warehouse, table).to_pylist() for table in WHOLE]).encode()).hexdigest()


def record(warehouse: Warehouse, send: Send, connection: DuckDBPyConnection, sources: dict[str, str]) -> None:
    """Add a send. ``sources`` names the connection's table that holds the rows of each of ``PER_SEND``."""
    for table in PER_SEND:
        columns = ", ".join(name for name in contract(table).columns if name != "send_id")
        with replacing(_file(warehouse, table, send)) as temporary:
            rows = connection.sql(f"SELECT '{send.send_id}' AS send_id, {columns} FROM {sources[table]}")
            # Sorted, so that a task which reads one range of members skips the other row groups.
            rows.order("member_id").write_parquet(str(temporary), compression="zstd")
    update(warehouse, send)
    _sweep(warehouse)  # Only now: until the ledger has changed, an export that froze could still add its send.


def update(warehouse: Warehouse, send: Send) -> None:
    by_id = {other.send_id: other for other in [*sends(warehouse), send]}
    write(warehouse, "ledger_sends", [asdict(other) for other in by_id.values()])


def void(warehouse: Warehouse, send: Send) -> None:
    update(warehouse, replace(send, voided_at=now()))


def _sweep(warehouse: Warehouse) -> None:
    """Delete what voided sends and killed exports left."""
    counted = {send.send_id for send in sends(warehouse) if not send.voided_at}
    for table in PER_SEND:
        for path in (warehouse.area("ledger") / table).glob("*"):
            if path.stem not in counted:
                path.unlink()


def _file(warehouse: Warehouse, table: str, send: Send) -> Location:
    return warehouse.area("ledger") / table / f"{send.send_id}.parquet"
