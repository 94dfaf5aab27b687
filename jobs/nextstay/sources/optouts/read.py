"""Reading one file of opt-outs or of members: our own table, an email tool's export as it comes, or a plain list."""

import re
import shutil
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nextstay.errors import NextstayError
from nextstay.settings.inputs import InputSettings
from nextstay.sources.columns import name_key
from nextstay.sources.database import Query
from nextstay.sources.files import InputFile, reading
from nextstay.sources.layout import find_layouts
from nextstay.sources.locate import file_format, query_name, require_readable
from nextstay.sources.parsing.text import clean_ids
from nextstay.sources.splits import Split
from nextstay.sources.text import read_text_splits, read_text_table
from nextstay.sources.values import BLANKS, ROUNDED_ID
from nextstay.storage import Location
from nextstay.storage.files import local_copy

OPTOUT_WORD = re.compile(r"suppress|unsub|opt(ed)?out|bounce|complaint|donot(e?mail|contact)|b(lo|la)cklist")
MAILCHIMP_OPTOUTS = re.compile(r"(unsubscribed|cleaned)_(members|segment|(email_)?audience)(_export|\.)", re.IGNORECASE)
_MAILCHIMP_OTHERS = re.compile(r"(non[-_]?)?subscribed[_.]", re.IGNORECASE)
MAX_UNZIPPED_GIGABYTES = 4

# The states of contacts who have not left. Whether they agreed to email is for `members` to say.
_STAYING = ["subscribed", "optedin", "neversubscribed", "nonsubscribed"]
_OPTED_OUT = """
    INSERT INTO opted_out
    SELECT member_id, email FROM input_suppressions
    WHERE coalesce(nullif(reason, '[]'), suppressed_at, unsubscribed_from_emails_at) IS NOT NULL
        OR coalesce(NOT list_contains($staying, regexp_replace(lower(subscription), '[^a-z]', '', 'g')), $by_default)
"""


def columns_of(table: str, path: Location, settings: InputSettings) -> set[str]:
    """Those of the table's columns that the file has."""
    return {name for layout in find_layouts(table, path, settings.of(table)) for name in layout.columns}


def header_of(path: Location, settings: InputSettings) -> list[str]:
    """The file's own column names, or none unless it has a column of members or addresses."""
    try:
        return find_layouts("suppressions", path, general(settings).of("suppressions"))[0].header
    except NextstayError:
        return []


def general(settings: InputSettings) -> InputSettings:
    """The settings without those of single tables, which do not apply to a tool's export or a marketer's list."""
    return InputSettings(encoding=settings.encoding)


def read_optouts(db: DuckDBPyConnection, path: Location, settings: InputSettings) -> Iterator[str]:
    """Fill the table ``opted_out`` with all that can be read of the file, and yield what is wrong with the rest."""
    db.execute("CREATE OR REPLACE TEMP TABLE opted_out (member_id TEXT, email TEXT)")
    if path.suffix.lower() == ".zip":
        with local_copy(path) as copy:
            yield from (problem.replace(str(copy), str(path)) for problem in _read_zip(db, copy, settings))
    else:
        yield from _read_file(db, path, settings)
    yield from _drop_unusable_rows(db, path)


def read_queried_optouts(db: DuckDBPyConnection, query: Query, settings: InputSettings) -> Iterator[str]:
    """The same for the query of suppressions. What arrived before a failure counts too."""
    db.execute("CREATE OR REPLACE TEMP TABLE opted_out (member_id TEXT, email TEXT)")
    try:
        read_query(db, query, settings)
    except NextstayError as error:
        yield str(error)
    db.execute(_OPTED_OUT, {"staying": _STAYING, "by_default": "unsubscribed_from_emails_at" not in query.positions})
    yield from _drop_unusable_rows(db, "The query of suppressions")


def read_query(db: DuckDBPyConnection, query: Query, settings: InputSettings) -> None:
    """Straight into DuckDB, so that no file holds the addresses."""
    split = Split(query_name(query.table), partial(query.batches, with_private=True), 0)
    read_text_splits(db, query.table, [(split.file, split)], settings)


def _drop_unusable_rows(db: DuckDBPyConnection, path: Location | str) -> Iterator[str]:
    for fault, condition in {
        "neither member_id nor email": "member_id IS NULL AND email IS NULL",
        "no member_id and an email that is not an address": "member_id IS NULL AND addresses_in(email) = []",
    }.items():
        [(rows,)] = db.execute(f"DELETE FROM opted_out WHERE {condition}").fetchall()
        if rows:
            yield f"{path} has {rows:,} row(s) with {fault}. Correct them, so that nobody is missed."


def _read_file(db: DuckDBPyConnection, path: Location, settings: InputSettings) -> Iterator[str]:
    if _MAILCHIMP_OTHERS.match(path.name) and not OPTOUT_WORD.search(name_key(path.name)):
        return
    try:
        require_readable(path)
    except NextstayError as error:
        yield str(error)
        return
    try:
        columns = columns_of("suppressions", path, settings)
    except NextstayError as error:
        listed = read_plain_list(path, settings)
        # A line of words is not an id. It is a header that we do not know, or the message of an export that failed.
        if listed and not any(" " in line and "@" not in line for line in listed["member_id"].to_pylist()):
            db.from_arrow(listed).insert_into("opted_out")
        else:
            yield str(error)
        return
    own = settings.of("suppressions")
    own = own.model_copy(update={"columns": {ours: name for ours, name in own.columns.items() if ours in columns}})
    try:
        read_text_table(db, "suppressions", [path], settings.model_copy(update={"tables": {"suppressions": own}}))
    except NextstayError as error:
        yield str(error)
    else:
        db.execute(_OPTED_OUT, {"staying": _STAYING, "by_default": "unsubscribed_from_emails_at" not in columns})


def _read_zip(db: DuckDBPyConnection, path: Path, settings: InputSettings) -> Iterator[str]:
    try:
        with ZipFile(path) as archive, TemporaryDirectory(prefix="nextstay-optouts-") as folder:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            if sum(entry.file_size for entry in entries) > MAX_UNZIPPED_GIGABYTES * 2**30:
                yield f"{path} is over the limit of {MAX_UNZIPPED_GIGABYTES} GB when unzipped. Unzip it first."
                return
            entries = [entry for entry in entries if not Path(entry.filename).name.startswith(".")]
            # Salesforce packs its Unsubs with other extracts, such as Sent and Opens.
            named = [
                entry
                for entry in entries
                if OPTOUT_WORD.search(name := name_key(Path(entry.filename).name)) or name.startswith("cleaned")
            ]
            for entry in named or entries:
                unzipped = Path(folder, Path(entry.filename).name)
                with archive.open(entry) as source, unzipped.open("wb") as target:
                    shutil.copyfileobj(source, target)
                yield from (problem.replace(folder, str(path)) for problem in _read_file(db, unzipped, settings))
    except (BadZipFile, RuntimeError, EOFError, OSError, zlib.error):
        yield f"{path} is cut short, damaged, locked by a password or not a ZIP file. Export it again."


def read_plain_list(path: Location, settings: InputSettings) -> pa.Table | None:
    """A list with no header and one id or address on each line, or None if the file is not one."""
    file = InputFile(path)
    try:
        with reading("suppressions", file), file.open_text(settings.of("suppressions").encoding) as opened:
            text = opened.read() if file_format(path) in ("csv", None) else ""
    except NextstayError:
        return None
    cells = [cell for line in text.splitlines() if (cell := line.strip(f'{BLANKS},;"'))]
    ids = clean_ids(pa.array(cells, pa.string())).drop_null()
    if not len(ids) or any(re.search(rf"[,;\t|\x00]|{ROUNDED_ID}", member_id) for member_id in ids.to_pylist()):
        return None
    return pa.table({"member_id": ids, "email": pa.nulls(len(ids), pa.string())})
