"""The stored opt-outs: one table, and the secret key with which its addresses are hashed.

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
from nextstay.storage.files import replacing, write_text
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import connect

_UNREAD = b"nextstay.unread_files"


@dataclass(frozen=True)
class UnreadFile:
    """A file that may hold opt-outs and could not be read. Exports stop until it is."""

    path: str  # Absolute or, for a file that may be in any input folder, relative to that.
    holds: Literal["suppressions", "members", "unknown"]
    had_rows: bool = False  # Then an empty file does not stand in for it.


@dataclass(frozen=True)
class Optouts:
    rows: pa.Table = field(default_factory=lambda: contract("optouts").arrow_schema.empty_table())
    key: str = field(default_factory=lambda: secrets.token_hex(16), repr=False)
    unread: list[UnreadFile] = field(default_factory=list)

    @property
    def last_seen_at(self) -> datetime | None:
        return pc.max(self.rows["seen_at"]).as_py()


def digest(rows: pa.Table) -> str:
    """It changes with who has opted out, and not with when that was last seen."""
    with connect() as db:
        return str(db.from_arrow(rows).aggregate("sum(hash(member_id, address_hash, kind))").fetchall()[0][0])


def read(warehouse: Warehouse) -> Optouts:
    table, key = (warehouse.area("optouts") / name for name in ("optouts.parquet", "key"))
    # The key is written after the table's first, empty version, and so never stands alone.
    has_key, has_table = key.exists(), table.exists()
    if not has_key and not has_table:
        return Optouts()
    # Read through one handle, since a writer may replace the file meanwhile.
    rows = pq.ParquetFile(pa.BufferReader(table.read_bytes())).read() if has_table else None
    if rows is None or (len(rows) and not key.exists()):
        raise NextstayError(
            f"{key if has_table else table} is gone, and opt-outs depend on it. Restore it from a backup."
        )
    if not key.exists():
        return Optouts()
    unread = [UnreadFile(**file) for file in json.loads(rows.schema.metadata[_UNREAD])]
    return Optouts(rows.replace_schema_metadata(), key.read_text(encoding="utf-8").strip(), unread)


def files(warehouse: Warehouse) -> list[str]:
    """The table's one file, if it has been written."""
    path = warehouse.area("optouts") / "optouts.parquet"
    return [str(path)] if path.exists() else []


def write(warehouse: Warehouse, optouts: Optouts) -> None:
    if not (key := warehouse.area("optouts") / "key").exists():
        _write_table(warehouse, Optouts())
        write_text(key, optouts.key)
    _write_table(warehouse, optouts)


def _write_table(warehouse: Warehouse, optouts: Optouts) -> None:
    rows = optouts.rows.cast(contract("optouts").arrow_schema)
    metadata = {_UNREAD: json.dumps([asdict(file) for file in optouts.unread])}
    with replacing(warehouse.area("optouts") / "optouts.parquet") as temporary:
        pq.write_table(rows.replace_schema_metadata(metadata), temporary, compression="zstd")
