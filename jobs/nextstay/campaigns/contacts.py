"""Addresses, consent and suppressions, read from the input files as they are now: the table ``contacts``."""

import re
from pathlib import Path

import pyarrow as pa

from nextstay.campaigns import suppression_files
from nextstay.campaigns.draft import Draft
from nextstay.encoding import open_text
from nextstay.errors import NextstayError
from nextstay.settings.inputs import InputSettings
from nextstay.sources.layout import find_layout
from nextstay.sources.locate import file_format, locate_table
from nextstay.sources.text import read_text_table
from nextstay.sources.values import BLANKS, FALSE_WORDS, ROUNDED_ID, TRUE_WORDS, WRAPPED_ID


def read_contacts(draft: Draft) -> None:
    draft.sql("addresses")
    _read_later_refusals(draft)
    _read_members(draft)
    _read_suppressions(draft)
    draft.sql("contacts", yes=list(TRUE_WORDS))


def _read_later_refusals(draft: Draft) -> None:
    """Make ``later_refusals``, from the members files of updates. Those can withdraw consent, and never give it."""
    draft.db.execute("CREATE TABLE later_refusals (member_id TEXT, email TEXT)")
    for path in filter(Path.exists, map(Path, draft.later_consent.get("members", []))):
        if "email_consent" in find_layout("members", path, draft.settings.inputs.of("members")).positions:
            table = read_text_table(draft.db, "members", [path], draft.settings.inputs)
            refuses = "list_contains(?, lower(email_consent)) IS NOT TRUE"
            rows = f"SELECT member_id, email FROM {table} WHERE {refuses} EXCEPT FROM later_refusals"
            draft.db.execute(f"INSERT INTO later_refusals {rows}", [list(TRUE_WORDS)])


def _read_members(draft: Draft) -> None:
    paths = locate_table(draft.input_dir, "members", draft.settings.inputs)
    if not paths:
        raise NextstayError(f"{draft.input_dir} has no members file. A list needs one, with email and email_consent.")
    read_text_table(draft.db, "members", paths, draft.settings.inputs)
    for column in ("email", "email_consent"):
        if not draft.values(f"SELECT count({column}) FROM input_members")[0]:
            raise NextstayError(
                f"{paths[0]} has no {column} for anyone, so nobody can be mailed. Add the column, or map yours to it "
                "under [inputs.tables.members.columns] and run the night again."
            )
    query = "SELECT count(*) FROM input_members WHERE NOT list_contains(?, lower(email_consent))"
    if unknown := draft.values(query, [*TRUE_WORDS, *FALSE_WORDS])[0]:
        draft.warnings.append(f"{unknown:,} members have an email_consent that is neither yes nor no. It counts as no.")


def _read_suppressions(draft: Draft) -> None:
    paths = locate_table(draft.input_dir, "suppressions", draft.settings.inputs)
    suppression_files.require_all(draft.warehouse, draft.input_dir, paths)
    for path in map(Path, draft.later_consent.get("suppressions", [])):
        if not path.exists():
            raise NextstayError(
                f"The suppressions file {path}, which an update found, is gone. Put it back, or pass a folder with "
                "everyone's present consent and suppressions as --input."
            )
        paths.append(path)
    if not paths:
        draft.warnings.append(f"{draft.input_dir} has no suppressions file, so only email_consent keeps members off.")
    table = read_text_table(draft.db, "suppressions", paths, draft.settings.inputs)
    draft.filled_suppressions.extend(map(Path, draft.values(f"SELECT DISTINCT _file FROM {table}")))
    suppression_files.require_rows(draft.warehouse, draft.input_dir, sorted({*paths} - {*draft.filled_suppressions}))
    query = f"SELECT _file, count(*) FROM {table} WHERE member_id IS NULL AND addresses_in(email) = [] GROUP BY 1"
    for file, rows in draft.db.execute(f"{query} ORDER BY 1").fetchall():
        raise NextstayError(
            f"{file} has {rows:,} row(s) with no member_id and an email that is not an address. "
            "Correct them, so that nobody is missed."
        )
    draft.db.execute(f"INSERT INTO {table} BY NAME FROM later_refusals")
    # The input can still hold an erased member, and the run can too if `forget` was interrupted.
    if erasures := draft.warehouse.erasures():
        erased = "SELECT member_id FROM input_members WHERE sha256(member_id) IN (SELECT unnest(?))"
        draft.db.execute(f"INSERT INTO {table} BY NAME {erased}", [erasures])
    _name_members(draft, table, "suppressed")


def read_id_list(draft: Draft, file: Path, table: str) -> None:
    """Make ``table`` of the members in a marketer's list, whose path starts at the campaign file's folder."""
    path = draft.path.parent / file.expanduser()
    if not path.is_file():
        raise draft.error(f"there is no file {path}. A relative path starts at the campaign file's folder.")
    # It has the shape of a suppressions file, without that table's column mappings.
    settings = InputSettings(encoding=draft.settings.inputs.encoding)
    try:
        find_layout("suppressions", path, settings.of("suppressions"))
    except NextstayError:
        listed = "bare_list"
        draft.db.register(listed, _read_bare_list(path, settings))
    else:
        listed = read_text_table(draft.db, "suppressions", [path], settings)
    _name_members(draft, listed, table)
    rows, found = (draft.values(f"SELECT count(*) FROM (SELECT DISTINCT * FROM {name})")[0] for name in (listed, table))
    if rows and not found:
        raise NextstayError(f"None of the {rows:,} rows of {path} names a member. It needs member ids or addresses.")
    if found < rows or not rows:
        draft.warnings.append(f"{path} has {rows:,} different rows, which name {found:,} known members.")


def _read_bare_list(path: Path, settings: InputSettings) -> pa.Table:
    """A list with no header: one id or address on each line."""
    remedy = "Save it as UTF-8 text with one member id on each line, or give it a header row with member_id."
    try:
        with open_text(path, settings.encoding) as file:
            text = file.read() if file_format(path) in ("csv", None) else ""
    except UnicodeError:
        text = ""
    cells = [line.strip(f'{BLANKS},;"') for line in text.splitlines()]
    ids = [re.sub(WRAPPED_ID, r"\1\2", cell) for cell in cells if cell]
    if not ids or any(re.search(rf"[,;\t|\x00]|{ROUNDED_ID}", member_id) for member_id in ids):
        raise NextstayError(f"{path} cannot be read as a list of members. {remedy}")
    return pa.table({"member_id": ids, "email": pa.nulls(len(ids), pa.string())})


def _name_members(draft: Draft, listed: str, table: str) -> None:
    draft.db.execute(f"CREATE OR REPLACE TEMP VIEW listed AS SELECT member_id, email FROM {listed}")
    draft.sql("named_members")
    draft.db.execute(f"ALTER TABLE named_members RENAME TO {table}")
