"""Erasing members from everything that the warehouse holds. It is the one thing that changes a stored file."""

import json
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nextstay.methods.models.knn_members import KnnMembers
from nextstay.operations.forget_messages import erase_from_messages
from nextstay.scoring.arrays import to_members
from nextstay.sources.optouts.store import read_live_input, taking_in
from nextstay.warehouse import database_file
from nextstay.warehouse.files import delete_temporary_files, replacing
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import Tables, connect


def forget(warehouse: Warehouse, member_ids: list[str]) -> int:
    """Returns how many stored rows were erased. If it is interrupted, running it again finishes the job."""
    # An accent can be stored in two ways, and a keyboard gives only one of them.
    member_ids = sorted({*member_ids, *(normalize(form, each) for each in member_ids for form in ("NFC", "NFD"))})
    with warehouse.lock("update"), warehouse.lock("ledger"), warehouse.lock("runs"):
        # The opt-outs lose the ids at the end of this block, once the members file has given their addresses.
        with connect() as db, taking_in(warehouse, db) as intake:
            read_live_input(intake, warehouse)
            warehouse.add_erasures(member_ids)
        warehouse.discard_unpublished_runs()
        shutil.rmtree(warehouse.area("updating"), ignore_errors=True)  # What a killed update left.
        for folder in ("data", "ledger"):
            delete_temporary_files(warehouse.root / folder)
        with warehouse.lock("optouts"):
            delete_temporary_files(warehouse.area("optouts"))
        runs = warehouse.runs()
        is_theirs = pc.field("member_id").isin(member_ids)
        # What is found through their histories and bookings goes first, while those are still there.
        for run in runs:
            _erase_from_models(warehouse.tables(run), is_theirs)
            _erase_hidden_bookings(warehouse.tables(run), is_theirs)
        erased = 0
        for path in warehouse.parquet_files():
            if "member_id" in (columns := pq.read_schema(path).names):
                erased += _drop_rows(path, "member_id", member_ids)
            elif "row_values" in columns:
                erased += _blank_rejects(path, member_ids)
        for run in runs:
            _recount(warehouse, run)
        erase_from_messages(warehouse, member_ids)
    database_file.refresh_if_present(warehouse)
    return erased


def _erase_from_models(tables: Tables, is_theirs: pc.Expression) -> None:
    """Models hold sums over members, apart from Knnu, which keeps sets of hotels that may be one person's."""
    if "models" not in tables.records:
        return
    tables = tables.as_trained("hotels").as_trained("member_histories")
    members = to_members(tables.arrow("member_histories", where=is_theirs), tables.rows("hotels"))

    def without_them(rows: pa.Table) -> pa.Table:
        models = rows.to_pylist()
        for row in models:
            if row["model"] == KnnMembers.name:
                row["arrays"] = KnnMembers.from_bytes(row["arrays"]).without(members).to_bytes()
        return pa.Table.from_pylist(models, rows.schema)

    for file in tables.files("models") if len(members) else ():
        if KnnMembers.name in pq.ParquetFile(file).read(["model"])["model"].to_pylist():
            _rewrite(Path(file), without_them)


def _erase_hidden_bookings(tables: Tables, is_theirs: pc.Expression) -> None:
    """An overlay can name their bookings without naming them."""
    if not (overlay := "bookings" in tables.records and tables.records["bookings"].overlay):
        return
    files = [tables.root / file for file in (*tables.records["bookings"].files, overlay.added)]
    booking_ids = pq.read_table(files, columns=["booking_id"], filters=is_theirs, partitioning=None)[0].to_pylist()
    for record in tables.records.values():
        if record.overlay and record.overlay.column == "booking_id":
            _drop_rows(tables.root / record.overlay.hidden, "booking_id", booking_ids)


def _drop_rows(path: Path, column: str, values: list[str]) -> int:
    is_listed = partial(pc.is_in, value_set=pa.array(values, pa.string()))
    count = pc.sum(is_listed(pq.ParquetFile(path).read([column])[0])).as_py() or 0
    if count:
        _rewrite(path, lambda rows: rows.filter(pc.invert(is_listed(rows[column]))))
    return count


def _blank_rejects(path: Path, member_ids: list[str]) -> int:
    """The row stays, with no values, so that the counts still reconcile.

    An id can have slipped into any column, and in a ragged line it can share a value with the rest of the line.
    """
    ids = "|".join(re.escape(json.dumps(member_id, ensure_ascii=False)[1:-1]) for member_id in member_ids if member_id)
    pattern = rf"""(?:["',;| ]|\\[tnr])(?:{ids})(?:\.0+)?(?:["',;| \\])"""

    def is_theirs(rows: pa.Table) -> pa.ChunkedArray:
        return pc.match_substring_regex(rows["row_values"], pattern)

    def blanked(rows: pa.Table) -> pa.Table:
        blank = pc.if_else(is_theirs(rows), "{}", rows["row_values"])
        return rows.set_column(rows.column_names.index("row_values"), rows.field("row_values"), blank)

    count = pc.sum(is_theirs(pq.ParquetFile(path).read(["row_values"]))).as_py() or 0
    if count:
        _rewrite(path, blanked)
    return count


def _rewrite(path: Path, change: Callable[[pa.Table], pa.Table]) -> None:
    """A row group at a time, which bounds memory and keeps the layout that lookups rely on."""
    path.with_name(f".{path.name}.crc").unlink(missing_ok=True)  # Spark would check the new file against it.
    source = pq.ParquetFile(path)
    with replacing(path) as temporary, pq.ParquetWriter(temporary, source.schema_arrow, compression="zstd") as writer:
        for group in range(source.num_row_groups):
            if len(rows := change(source.read_row_group(group))):
                writer.write_table(rows, row_group_size=len(rows))


def _recount(warehouse: Warehouse, run: Manifest) -> None:
    with warehouse.tables(run).connect() as connection:
        for name, record in run.tables.items():
            record.rows = connection.execute(f"SELECT count(*) FROM {name}").fetchall()[0][0]
    warehouse.save(run)
