"""Reading a table's judged rows: the counts, what deserves a warning, and what stops the run."""

import json
from dataclasses import dataclass
from datetime import timedelta

import duckdb

from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.night.job import Job
from nextstay.sources.rows import LONG_VALUE
from nextstay.sources.text import literal, path_list
from nextstay.steps.ingest.faults import (
    ADDRESS_AS_MEMBER_ID,
    DUPLICATE,
    NOT_FAULTS,
    SHARED_ID,
    SWAPPED,
    TOO_LONG,
    WRONG_FIELD_COUNT,
)
from nextstay.steps.ingest.rules import cancelled_pattern
from nextstay.warehouse.manifest import InputCounts

# Beyond this share of rejects, a table other than bookings is taken to be misread as a whole.
MAX_REJECTED_SHARE_ELSEWHERE = 0.5
STAY_STATUSES = (
    "confirm|book|reserv|complet|check|stay|arriv|depart|house|paid|pend|modif|amend|chang|guarant|"
    "^(?:ok|new|active|open|closed|done|valid)$"
)
UNKNOWN_HOTEL = "unknown_hotel"
ACCENT_REMEDY = "An é can be one character or, as on macOS, two. Export the ids of every file as Unicode NFC."
REMEDIES = {
    WRONG_FIELD_COUNT: "Put values that hold the separator in quotes.",
    UNKNOWN_HOTEL: "List every hotel in hotels, closed ones too, with the same ids: 007 is not 7.",
    SHARED_ID: "If each hotel numbers its own bookings, put the hotel id in front of booking_id.",
    "unreadable": "Write dates as 2026-03-31 18:30:00 and numbers as 1234.5, or leave the cell empty.",
    "rounded": "A spreadsheet has rounded long ids. Export them as text.",
    "missing": "Fill in the column, or check its mapping in the settings.",
}


@dataclass(frozen=True)
class Finding:
    code: str
    rows: int
    file: str
    cells: str | None

    def __str__(self) -> str:
        cells = json.loads(self.cells or "{}")
        values = [value for name, value in cells.items() if self.code.endswith(f"_{name}")]
        example = f", such as {values[0][:40]!r}" if values else ""
        return f"{self.rows:,} {self.code} (in {self.file}{example})"


def review_table(job: Job, connection: duckdb.DuckDBPyConnection, table: str, expected_rows: int) -> list[str]:
    """Record the counts of the view ``judged``, warn, and return the reasons to stop."""
    rejects = find_faults(connection, "(SELECT _reason AS code, _file, _cells FROM judged WHERE _reason IS NOT NULL)")
    [(read,)] = connection.execute("SELECT count(*) FROM judged").fetchall()
    if read != expected_rows:
        raise NextstayError(
            f"{table} has {expected_rows:,} rows, but Spark read {read:,}. "
            "If its files were being written during the run, run again when they are complete."
        )
    reasons = {finding.code: finding.rows for finding in rejects}
    used = read - sum(reasons.values())
    counts = job.record.inputs.setdefault(table, InputCounts())
    counts.read, counts.used, counts.rejected_by_reason = read, used, reasons

    stops = _judge_kept_rows(job, connection, table)
    if table in ("hotels", "members") and DUPLICATE in reasons:
        job.warn(f"{table}: {reasons[DUPLICATE]:,} row(s) repeat an id. The fullest row of each id is used.")
    faulty = [finding for finding in rejects if finding.code not in NOT_FAULTS]
    stops += _judge_rejects(job, table, faulty, used)
    if UNKNOWN_HOTEL in reasons:
        _explain_unknown_hotels(job, connection, table)
    if not used and not stops:
        stops = _judge_empty(job, table, read)
    if table == "bookings" and used:
        stops = stops or _judge_stays(job, connection)
        stops += _judge_bookings(job, connection)
    return stops


def review_member_ids(job: Job, connection: duckdb.DuckDBPyConnection) -> list[str]:
    """A member is split in two where one file has lost the zeros of 007, or stores accents in another way.

    Ids are not rewritten to match, because they go back to the user's systems, and erasures are kept as their hashes.
    """
    members = _stored(job, "members")
    [(split, booked)] = connection.execute(f"""
        WITH padded AS (SELECT ltrim(member_id, '0') AS member_id, is_listed FROM {members} WHERE member_id ^@ '0')
        SELECT (SELECT count(*) FROM {members} AS bare JOIN padded USING (member_id)
                WHERE bare.is_listed != padded.is_listed), count(*)
        FROM {members} WHERE is_listed
    """).fetchall()
    [(accented,)] = connection.execute(f"""
        SELECT count(*) - count(DISTINCT nfc_normalize(member_id)) FROM {members}
        WHERE strlen(member_id) != length(member_id)
    """).fetchall()
    splits = {
        "leading zeros, like 007 and 7, and would count as two people. Export the ids of both as text.": split,
        f"their accents, and would count as two people. {ACCENT_REMEDY}": accented,
    }
    stops = []
    for cause, count in splits.items():
        message = f"{count:,} member_id(s) differ between members and bookings only in {cause}"
        if count > job.settings.inputs.max_rejected_share * booked:
            stops.append(message)
        elif count:
            job.warn(message)
    return stops


def find_faults(connection: duckdb.DuckDBPyConnection, rows: str) -> list[Finding]:
    """Count the subquery ``rows`` by its ``code``, with an example from its ``_file`` and ``_cells``."""
    query = f"SELECT code, count(*), min([_file, _cells]) FROM {rows} GROUP BY code ORDER BY 2 DESC, 1"
    return [Finding(code, count, *example) for code, count, example in connection.execute(query).fetchall()]


def _judge_kept_rows(job: Job, connection: duckdb.DuckDBPyConnection, table: str) -> list[str]:
    stops = []
    noted = (
        "SELECT unnest(split(_notes, ' ')) AS code, _file, _cells FROM judged WHERE _reason IS NULL AND _notes != ''"
    )
    for finding in find_faults(connection, f"({noted})"):
        if finding.code != SWAPPED:
            job.warn(f"{table}: {finding}. The rows are used without that value. {_remedy(finding)}".strip())
            continue
        [(located,)] = connection.execute("SELECT count(latitude) FROM judged WHERE _reason IS NULL").fetchall()
        if located / 2 < finding.rows < located:
            stops.append(
                f"{table}: {finding}, of {located:,} rows. The others are likely swapped too, but do not show it. "
                f"Exchange the two columns, in the file or in inputs.tables.{table}.columns."
            )
        else:
            job.warn(f"{table}: {finding}. They were put right, but check the others: not every swap shows.")
    return stops


def _remedy(finding: Finding) -> str:
    return next((remedy for start, remedy in REMEDIES.items() if finding.code.startswith(start)), "")


def _judge_rejects(job: Job, table: str, faulty: list[Finding], used: int) -> list[str]:
    for finding in faulty:
        if finding.code.startswith(TOO_LONG):
            column = finding.code.removeprefix(TOO_LONG)
            return [f"{finding.file}: {column} holds {LONG_VALUE} in {finding.rows:,} row(s). Shorten or remove them."]
        if finding.code == ADDRESS_AS_MEMBER_ID:
            return [
                f"{finding.file}: member_id holds an email address in {finding.rows:,} row(s), and addresses must stay "
                "out of the warehouse. Use another id, such as the loyalty number, and put addresses in members.email."
            ]
    if not (rejected := sum(finding.rows for finding in faulty)):
        return []
    share = rejected / (rejected + used)
    summary = f"{table}: {rejected:,} of {rejected + used:,} rows ({share:.1%}) are rejected"
    causes = f"{'; '.join(map(str, faulty[:5]))}. {_remedy(faulty[0])}".strip()
    limit = job.settings.inputs.max_rejected_share
    if table == "bookings" and share > limit:
        remedy = "Correct the rows, or raise inputs.max_rejected_share."
        return [f"{summary}, over the limit of {100 * limit:g}%: {causes} {remedy}"]
    if share > max(limit, MAX_REJECTED_SHARE_ELSEWHERE):
        return [f"{summary}: {causes} Correct the rows, or their columns' mapping."]
    job.warn(f"{summary}: {causes} The table rejected_rows lists them.")
    return []


def _explain_unknown_hotels(job: Job, connection: duckdb.DuckDBPyConnection, table: str) -> None:
    """Ids that differ only in how their accents are stored look the same to whoever searches for them."""
    [(rows,)] = connection.execute(f"""
        SELECT count(*) FROM judged
        WHERE _reason = '{UNKNOWN_HOTEL}'
            AND nfc_normalize(hotel_id) IN (SELECT nfc_normalize(hotel_id) FROM {_stored(job, "hotels")})
    """).fetchall()
    if rows:
        job.warn(f"{table}: in {rows:,} row(s), hotel_id differs from a hotel's only in its accents. {ACCENT_REMEDY}")


def _stored(job: Job, table: str) -> str:
    return f"read_parquet({path_list(job.tables.files(table))}, hive_partitioning = false)"


def _judge_empty(job: Job, table: str, read: int) -> list[str]:
    if not contract(table).not_empty:
        job.warn(f"{table} has no rows" + (f" from before {job.as_of}." if read else "."))
        return []
    if read:
        return [f"All {read:,} {table} are dated {job.as_of} or later. Pass a later --as-of, or check the dates."]
    return [f"{table} is empty: {job.given.inputs.files[table][0]} has no rows. Export it again."]


def _judge_stays(job: Job, connection: duckdb.DuckDBPyConnection) -> list[str]:
    [(stays,)] = connection.execute("SELECT count(*) FROM judged WHERE _reason IS NULL AND NOT is_cancelled").fetchall()
    if not stays:
        return ["Every booking is cancelled. Leave cancelled_at empty for those that stand, and check their status."]
    return []


def _judge_bookings(job: Job, connection: duckdb.DuckDBPyConnection) -> list[str]:
    settings = job.settings.inputs
    statuses = connection.execute(f"""
        WITH statuses AS MATERIALIZED (
            SELECT DISTINCT lower(status) AS status FROM judged WHERE _reason IS NULL AND NOT is_cancelled
        )
        SELECT status FROM statuses
        WHERE NOT regexp_matches(status, {literal(f"{STAY_STATUSES}|{cancelled_pattern(settings.cancelled_statuses)}")})
        ORDER BY status LIMIT 8
    """).fetchall()
    if statuses:
        job.warn(
            f"bookings: these statuses count as stays: {', '.join(repr(status[:30]) for (status,) in statuses)}. "
            "Add any that should not to inputs.cancelled_statuses."
        )
    [(newest,)] = connection.execute("SELECT max(booked_at)::DATE FROM judged WHERE _reason IS NULL").fetchall()
    if (age := (job.as_of - newest).days) <= settings.max_booking_age_days:
        return []
    return [
        f"The bookings are stale: the newest is from {newest}, {age:,} days before the as-of date {job.as_of}. Export "
        f"them again, pass --as-of {newest + timedelta(1)} to run on old data, or raise inputs.max_booking_age_days."
    ]
