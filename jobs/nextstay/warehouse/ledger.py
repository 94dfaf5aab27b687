"""The record of what was exported.

A send's members, slots and emails are files of their own, and count only once ``ledger_sends`` names them. That one
file is replaced in one step, so a process killed at any moment leaves a send as it was before a change, or after it.
Whoever writes holds ``warehouse.lock("ledger")``; readers need no lock.
"""

import hashlib
import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, date, datetime
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from nextstay import storage
from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.settings.base import suggestion
from nextstay.storage import Location
from nextstay.storage.files import replacing
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import Part

PER_SEND = ("ledger_members", "ledger_slots", "ledger_drops")
WHOLE = ("ledger_sends", "ledger_suppression_files")

State = Literal["waiting", "outdated", "delivered", "unsent", "void"]


@dataclass(frozen=True)
class Upkeep:
    """What nextstay needs to keep a send's list up to date by itself."""

    campaign_file: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # The keys of [campaigns] that the export was given.
    input_dir: str | None = None  # The export's --input, which stands in for the input of the night ``night_run_id``.
    night_run_id: str | None = None
    written_at: str | None = None  # When it was last exported, which tells a copy of the warehouse from the original.
    warnings: list[str] = field(default_factory=list)
    plain_warnings: list[str] = field(default_factory=list)  # The same, as a marketer reads them.
    plain_problem: str = ""  # And so the send's problem, while it is outdated.
    contents: str | None = None  # A digest of the list, without its addresses.
    worded_for: str | None = None  # A digest of all that the stored emails were worded from.
    checked_for: str | None = None  # A digest of all that could take someone or something off the list.
    optouts_digest: str | None = None  # Of the opt-outs and erasures that the list was last checked against.
    erasure_count: int = 0
    is_displaced: bool = False  # A send that goes before it in the day's plan came later, so it must be drawn again.
    downloaded_revision: int | None = None
    was_ready: bool = False  # In the email tool of its ``deliver_to``, which can then send it on its day.
    was_delivered: bool = False  # Before it was exported again, and so became a waiting list once more.


@dataclass(frozen=True)
class Send:
    """A row of ``ledger_sends``. The fields from ``name`` on are unknown for a send of warehouse format 1 or 2."""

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
    name: str | None = None
    due_date: date | None = None
    state: State = "waiting"
    problem: str | None = None
    members: int | None = None
    held_out: int | None = None
    global_holdout: float | None = None
    revision: int = 1
    definition: str | None = None
    funnel: str | None = None
    files: dict[str, str] = field(default_factory=dict)  # Paths within the ledger's folder, by what they hold.
    upkeep: Upkeep = Upkeep()

    @property
    def title(self) -> str:
        return self.name or self.campaign

    def kept_up(self, **changes: Any) -> "Send":
        return replace(self, upkeep=replace(self.upkeep, **changes))


def now() -> datetime:
    """UTC without a zone, as tables store it."""
    return datetime.now(UTC).replace(tzinfo=None)


def read(warehouse: Warehouse, table: str) -> pa.Table:
    """A column that was added since the file was written is null."""
    path, empty = warehouse.area("ledger") / f"{table}.parquet", contract(table).arrow_schema.empty_table()
    if not path.exists():
        return empty
    # Read through one handle, since a writer may replace the file meanwhile.
    stored = pq.ParquetFile(pa.BufferReader(path.read_bytes())).read(use_threads=False)
    return pa.concat_tables([empty, stored], promote_options="default")


def write(warehouse: Warehouse, table: str, rows: list[dict[str, Any]]) -> None:
    with replacing(warehouse.area("ledger") / f"{table}.parquet") as temporary:
        pq.write_table(pa.Table.from_pylist(rows, contract(table).arrow_schema), temporary)


def sends(warehouse: Warehouse) -> list[Send]:
    return list(map(_from_row, read(warehouse, "ledger_sends").to_pylist()))


def _from_row(row: dict[str, Any]) -> Send:
    # Formats 1 and 2 named a send's two files after its id.
    named_by_id = {table: f"{table}/{row['send_id']}.parquet" for table in ("ledger_members", "ledger_slots")}
    known = {
        "due_date": row["due_date"] or row["send_date"],
        "state": "void" if row["voided_at"] and row["state"] != "unsent" else row["state"] or "waiting",
        "revision": row["revision"] or 1,
        "files": json.loads(row["files"]) if row["files"] else named_by_id,
        "upkeep": Upkeep(**json.loads(row["upkeep"] or "{}")),
    }
    return Send(**row | known)


def _to_row(send: Send) -> dict[str, Any]:
    return vars(send) | {"files": json.dumps(send.files), "upkeep": json.dumps(asdict(send.upkeep))}


def find(warehouse: Warehouse, campaign: str, send_date: date) -> Send | None:
    wanted = (campaign, send_date, None)
    return next((send for send in sends(warehouse) if (send.campaign, send.send_date, send.voided_at) == wanted), None)


def by_id(warehouse: Warehouse, send_id: str) -> Send | None:
    return next((send for send in sends(warehouse) if send.send_id == send_id), None)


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
    """Add the ledger's views, empty if nothing was exported. ``only`` and ``part`` limit members, slots and drops."""
    whole = {table: read(warehouse, table) for table in WHOLE}
    for table, rows in whole.items():
        connection.from_arrow(rows).create_view(table)
    listed = list(map(_from_row, whole["ledger_sends"].to_pylist())) if only is None else only
    for table in PER_SEND:
        view = connection.from_arrow(contract(table).arrow_schema.empty_table())
        if paths := _paths(warehouse, table, listed):
            # Each send has the columns of the release that exported it, so one that was added since is null for it.
            stored = connection.read_parquet(paths, hive_partitioning=False, union_by_name=True)
            columns = zip(view.columns, view.types, strict=True)
            view = stored.project(
                ", ".join(name if name in stored.columns else f"NULL::{kind} AS {name}" for name, kind in columns)
            )
        (part.of(view) if part else view).create_view(table)


def files(warehouse: Warehouse) -> dict[str, list[str]]:
    """The files that hold each table's rows. Those of voided sends do not count."""
    recorded = sends(warehouse)
    whole = {table: warehouse.area("ledger") / f"{table}.parquet" for table in WHOLE}
    per_send = {table: _paths(warehouse, table, recorded) for table in PER_SEND}
    return per_send | {table: [str(path)] for table, path in whole.items() if path.exists()}


def file(warehouse: Warehouse, send: Send, holding: str) -> Location:
    return warehouse.area("ledger") / send.files[holding]


def digest(warehouse: Warehouse) -> str:
    """Changes with every change to a send, other than a note of its upkeep."""
    rows = [read(warehouse, table).to_pylist() for table in WHOLE]
    return hashlib.sha256(repr([[row | {"upkeep": None} for row in table] for table in rows]).encode()).hexdigest()


def store(
    warehouse: Warehouse, send: Send, connection: DuckDBPyConnection, sources: Mapping[str, str | pa.Table]
) -> Send:
    """Write new files for a send, and return it with their names. They count once that is passed to ``update``.

    A source is a table of the connection with a ``member_id``, or an Arrow table that is stored as it is.
    """
    written = {holding: f"{holding}/{send.send_id}-{uuid.uuid4().hex[:6]}.parquet" for holding in sources}
    for holding, source in sources.items():
        with replacing(warehouse.area("ledger") / written[holding]) as temporary:
            if isinstance(source, pa.Table):
                pq.write_table(source, temporary, compression="zstd", use_dictionary=False, row_group_size=2**16)
                continue
            rows = connection.sql(f"FROM {source}")
            wanted = contract(holding).columns if holding in PER_SEND else rows.columns
            columns = [name for name in wanted if name in rows.columns and name != "send_id"]
            # Sorted, so that a task which reads one range of members skips the other row groups.
            rows = rows.project(", ".join([f"'{send.send_id}' AS send_id", *columns])).order("member_id")
            rows.write_parquet(str(temporary), compression="zstd")
    return replace(send, files=send.files | written)


def record(warehouse: Warehouse, send: Send, connection: DuckDBPyConnection, sources: dict[str, str]) -> None:
    """Add a send, with the connection's tables that hold the rows of ``ledger_members`` and ``ledger_slots``."""
    update(warehouse, store(warehouse, send, connection, sources))


def update(warehouse: Warehouse, *changed: Send) -> None:
    latest = {send.send_id: send for send in [*sends(warehouse), *changed]}
    write(warehouse, "ledger_sends", list(map(_to_row, latest.values())))


def void(warehouse: Warehouse, send: Send, state: Literal["void", "unsent"] = "void") -> None:
    """An unsent one counts for nothing either. It keeps its record, in case someone did send its file."""
    update(warehouse, replace(send, voided_at=now(), state=state, problem=None, folders=[]))


def sweep(warehouse: Warehouse) -> None:
    """Delete the files of voided sends, of earlier revisions and of killed exports."""
    counted = {name for send in sends(warehouse) if send.state != "void" for name in send.files.values()}
    for path in storage.find(warehouse.area("ledger"), "*/*"):
        if f"{path.parent.name}/{path.name}" not in counted:
            path.unlink()


def _paths(warehouse: Warehouse, table: str, listed: Iterable[Send]) -> list[str]:
    return [str(file(warehouse, send, table)) for send in listed if table in send.files and not send.voided_at]
