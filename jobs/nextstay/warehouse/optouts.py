"""The stored opt-outs, what they need to remember of members, and the secret key with which addresses are hashed.

Each is a file that is replaced whole. Whoever writes holds ``warehouse.lock("optouts")``; readers need no lock.
"""

import json
import secrets
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.storage import Location
from nextstay.storage.files import replacing, write_text
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import kept_connection

Memory = Literal["yeses", "merges"]
_TEXT, _TIME = pa.string(), pa.timestamp("us")
MEMORIES: dict[Memory, pa.Schema] = {
    # Who has said yes, and at which addresses. It tells a withdrawal from a first no, and whose a former address was.
    "yeses": pa.schema({"member_id": _TEXT, "address_hash": _TEXT, "scope": _TEXT, "seen_at": _TIME}),
    # A merge still holds when the merged profile has left `members`.
    "merges": pa.schema({"member_id": _TEXT, "merged_into": _TEXT, "as_of": pa.date32(), "seen_at": _TIME}),
}
_UNREAD, _SEEN = b"nextstay.unread_files", b"nextstay.seen_files"
_ERASURES, _FINGERPRINT = b"nextstay.erasure_count", b"nextstay.fingerprint"


@dataclass(frozen=True)
class UnreadFile:
    """A file that may hold opt-outs and could not be read. Exports stop until it is."""

    path: str  # Absolute or, for a file that may be in any input folder, relative to that.
    holds: Literal["suppressions", "members", "unknown"]
    had_rows: bool = False  # Then an empty file does not stand in for it.


@dataclass(frozen=True)
class SeenFile:
    """What a file of opt-outs said when it was last read, and since when it has said that."""

    digest: str
    since: str  # ISO 8601, in UTC.


@dataclass(frozen=True)
class Optouts:
    rows: pa.Table = field(default_factory=lambda: contract("optouts").arrow_schema.empty_table())
    key: str = field(default_factory=lambda: secrets.token_hex(16), repr=False)
    unread: list[UnreadFile] = field(default_factory=list)
    seen: dict[str, SeenFile] = field(default_factory=dict)  # By path.
    erasure_count: int = 0  # How many members had been erased when this was written.
    fingerprint: str = ""  # Of a night's members and what was stored, when their consent was last taken in.
    is_format_2: bool = False

    @property
    def last_seen_at(self) -> datetime | None:
        return pc.max(self.rows["seen_at"]).as_py()


def digest(rows: pa.Table) -> str:
    """It changes with who has opted out of what, and not with when that was last seen."""
    summed = kept_connection().from_arrow(rows).aggregate("sum(hash(member_id, address_hash, kind, scope))")
    return str(summed.fetchall()[0][0])


def read(warehouse: Warehouse) -> Optouts:
    table, key = (warehouse.area("optouts") / name for name in ("optouts.parquet", "key"))
    # The key is written after the table's first, empty version, and so never stands alone.
    has_key, has_table = key.exists(), table.exists()
    if not has_key and not has_table:
        return Optouts()
    rows = _read_table(table) if has_table else None
    if rows is None or (len(rows) and not key.exists()):
        raise NextstayError(
            f"{key if has_table else table} is gone, and opt-outs depend on it. Restore it from a backup."
        )
    if not key.exists():
        return Optouts()
    facts, is_format_2 = rows.schema.metadata, "batch" not in rows.column_names
    return Optouts(
        rows=_from_format_2(rows) if is_format_2 else rows.replace_schema_metadata(),
        key=key.read_text(encoding="utf-8").strip(),
        unread=[UnreadFile(**file) for file in json.loads(facts[_UNREAD])],
        seen={path: SeenFile(**file) for path, file in json.loads(facts.get(_SEEN, "{}")).items()},
        erasure_count=int(facts.get(_ERASURES, 0)),
        fingerprint=facts.get(_FINGERPRINT, b"").decode(),
        is_format_2=is_format_2,
    )


def recall(warehouse: Warehouse, name: Memory, columns: list[str] | None = None) -> pa.Table | None:
    """None if it has never been written."""
    path = warehouse.area("optouts") / f"{name}.parquet"
    return _read_table(path, columns) if path.exists() else None


def files(warehouse: Warehouse) -> list[str]:
    """The table's one file, if it has been written."""
    path = warehouse.area("optouts") / "optouts.parquet"
    return [str(path)] if path.exists() else []


def write(warehouse: Warehouse, optouts: Optouts) -> None:
    if not (key := warehouse.area("optouts") / "key").exists():
        _write_optouts(warehouse, Optouts())
        write_text(key, optouts.key)
    _write_optouts(warehouse, optouts)


def remember(warehouse: Warehouse, name: Memory, rows: pa.Table) -> None:
    _write_table(warehouse.area("optouts") / f"{name}.parquet", rows.cast(MEMORIES[name]))


def _from_format_2(rows: pa.Table) -> pa.Table:
    """Format 2 did not record whether a no came after a yes, so each is taken for a withdrawal."""
    schema = contract("optouts").arrow_schema
    columns = {name: rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in schema.names}
    columns["kind"] = pc.replace_substring(rows["kind"], "no_consent", "withdrawal")
    return pa.table(columns).cast(schema)


def _write_optouts(warehouse: Warehouse, optouts: Optouts) -> None:
    facts = {
        _UNREAD: json.dumps([asdict(file) for file in optouts.unread]),
        _SEEN: json.dumps({path: asdict(file) for path, file in optouts.seen.items()}),
        _ERASURES: str(optouts.erasure_count),
        _FINGERPRINT: optouts.fingerprint,
    }
    rows = optouts.rows.cast(contract("optouts").arrow_schema).replace_schema_metadata(facts)
    _write_table(warehouse.area("optouts") / "optouts.parquet", rows)


def _read_table(path: Location, columns: list[str] | None = None) -> pa.Table:
    """Through one handle, since a writer may replace the file meanwhile."""
    return pq.ParquetFile(pa.BufferReader(path.read_bytes())).read(columns)


def _write_table(path: Location, rows: pa.Table) -> None:
    with replacing(path) as temporary:
        pq.write_table(rows, temporary, compression="zstd")
