"""Writing the simulated tables as an input folder, without ever replacing someone's own files."""

import hashlib
import logging
import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from nextstay.errors import NextstayError
from nextstay.methods.models.data import day_number
from nextstay.simulate.emails import Emails
from nextstay.simulate.tables import EVENT_TRIPS, Pieces, default_hotel_count, simulated_tables
from nextstay.storage import Location
from nextstay.storage.files import replacing

log = logging.getLogger(__name__)

RECEIPT = ".simulated"  # A checksum and a name per file written, as sha256sum prints them.
DRAFT = ".simulating"
MAX_MEMBERS = 50_000_000
MAX_PAST_SENDS = 52
MIN_HOTELS, MAX_HOTELS = 10, 50_000


def simulate(
    out: Location,
    members: int,
    as_of: date,
    seed: int = 0,
    hotels: int | None = None,
    format: Literal["csv", "parquet"] = "csv",
    skew: bool = False,
    warehouse: Location | None = None,
    past_sends: int = 0,
) -> dict[str, int]:
    """Write every input table as it stood when ``as_of`` began, and return the number of rows in each file.

    Members respond to the sends in the ledger of ``warehouse``. With ``past_sends``, those are made up and put there.
    """
    hotels = default_hotel_count(max(members, 1)) if hotels is None else hotels
    for option, value, least, most in [
        ("--members", members, 1, MAX_MEMBERS),
        ("--hotels", hotels, MIN_HOTELS, MAX_HOTELS),
        ("--seed", seed, 0, 2**31 - 1),
        ("--past-sends", past_sends, 0, MAX_PAST_SENDS),
        ("The year of --as-of", as_of.year, 1980, 2200),
    ]:
        if not least <= value <= most:
            raise NextstayError(f"{option} must be from {least} to {most}, not {value}.")
    if past_sends and not warehouse:
        raise NextstayError("--past-sends needs --warehouse, a new folder for their ledger.")
    emails = None
    if warehouse and past_sends:
        emails = Emails.of_newsletter(warehouse, as_of, seed, past_sends)
    elif warehouse:
        emails = Emails.of_ledger(warehouse, as_of, seed)
    write = partial(_write, simulated_tables(members, hotels, day_number(as_of), seed, skew, emails), format=format)
    rows = _into_folder(out, write) if isinstance(out, Path) else _into_bucket(out, write)
    if emails:
        emails.record()
    return rows


def _into_bucket(out: Location, write: Callable[[Path], dict[str, int]]) -> dict[str, int]:
    if out.exists():
        raise NextstayError(f"{out} is not empty. In a bucket, name a new folder.")
    with TemporaryDirectory(prefix="nextstay-") as folder:
        rows = write(Path(folder, DRAFT))
        for name in rows:
            with replacing(out / name) as local:
                Path(folder, DRAFT, name).replace(local)
    return rows


def _into_folder(out: Path, write: Callable[[Path], dict[str, int]]) -> dict[str, int]:
    _earlier_files(out)
    draft = out / DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    try:
        rows = write(draft)
        receipt = "".join(_receipt_line(draft, draft / name) + "\n" for name in rows)
        for file in _earlier_files(out):
            file.unlink()
        (out / RECEIPT).write_text(receipt, encoding="utf-8")
        for name in rows:
            (out / name).parent.mkdir(exist_ok=True)
            (draft / name).replace(out / name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return rows


def _receipt_line(folder: Path, file: Path) -> str:
    with file.open("rb") as content:
        return f"{hashlib.file_digest(content, 'sha256').hexdigest()}  {file.relative_to(folder).as_posix()}"


def _earlier_files(out: Path) -> list[Path]:
    """The files of an earlier simulation. Any other file, or one that was changed since, stops this one."""
    if out.exists() and not out.is_dir():
        raise NextstayError(f"{out} is a file. Give --out a new or empty folder.")
    receipt = (out / RECEIPT).read_text(encoding="utf-8").splitlines() if (out / RECEIPT).exists() else []
    names = {line.partition("  ")[2] for line in receipt}
    files = []
    for file in out.rglob("*"):
        name = file.relative_to(out)
        if name.parts[0] in (RECEIPT, DRAFT) or (file.is_dir() and not file.is_symlink()):
            continue
        if name.as_posix() not in names or _receipt_line(out, file) not in receipt:
            raise NextstayError(
                f"{out} holds {name}, which the simulator did not write or which was changed since. "
                "Give --out a new or empty folder."
            )
        files.append(file)
    return files


def _write(pieces: Pieces, folder: Path, format: str) -> dict[str, int]:
    rows: Counter[str] = Counter()
    writers: dict[str, Any] = {}
    with ExitStack() as open_files:
        for table, piece in pieces:
            is_csv = format == "csv" and table != EVENT_TRIPS
            name = f"{table}.csv" if is_csv else f"{table}.parquet"
            piece = _with_lists_as_text(piece) if is_csv else piece
            if name not in writers:
                path = folder / name
                path.parent.mkdir(parents=True, exist_ok=True)
                writers[name] = open_files.enter_context(
                    pyarrow.csv.CSVWriter(path, piece.schema)
                    if is_csv
                    else pq.ParquetWriter(path, piece.schema, compression="zstd")
                )
            writers[name].write_table(piece)
            rows[name] += len(piece)
            if table == "members" and rows[name] % 500_000 == 0:
                log.info("Simulated %s members.", f"{rows[name]:,}")
    return dict(sorted(rows.items()))


def _with_lists_as_text(table: pa.Table) -> pa.Table:
    columns = [pc.binary_join(column, ";") if pa.types.is_list(column.type) else column for column in table.columns]
    return pa.table(columns, table.column_names)
