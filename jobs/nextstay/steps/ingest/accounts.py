"""Finding the accounts that are not one person, such as agencies and shared walk-in profiles. See docs/accounts.md.

An account is judged by its own bookings alone, against what one traveller could do, and never by its rank.
"""

from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nextstay.contracts import contract
from nextstay.night.job import Job
from nextstay.resources import read_sql
from nextstay.warehouse.manifest import TableRecord
from nextstay.warehouse.tables import FLAGGED_ACCOUNTS, Part, Tables

MIN_BOOKINGS = 50  # A smaller account steers nothing, and leaving it out spares nearly all of the work.
LONGEST_STAY_NIGHTS = 90
STAYS_AT_ONCE, MIN_CROWDED_NIGHTS = 5, 30
MAX_TRIPS_IN_A_YEAR = 4 * 365
BOOKINGS_A_DAY, MIN_CROWDED_DAYS = 10, 100
MAX_NAMED = 10
MIN_FILES_FOR_TASKS = 5


def flag_accounts(job: Job) -> None:
    """Write the table of flagged accounts, and name the largest in a warning."""
    tables = job.tables.only(["bookings"])
    # The ingest writes all of a member's bookings to one file.
    files, measure = tables.records["bookings"].files, partial(_measure, tables)
    measured = job.map(measure, files) if len(files) >= MIN_FILES_FOR_TASKS else map(measure, files)
    found = {row["member_id"]: reason for rows in measured for row in rows.to_pylist() if (reason := _reason(row))}
    for member_id in _known_members(job, "people"):
        found.pop(member_id, None)
    found |= dict.fromkeys(_known_members(job, "not_people"), ("setting", "listed in inputs.not_people"))

    counts: dict[str, int] = {}
    if found:
        theirs = tables.arrow("bookings", ["member_id"], pc.field("member_id").isin(list(found)))
        counts = {row["values"]: row["counts"] for row in pc.value_counts(theirs["member_id"]).to_pylist()}
    rows: list[dict[str, Any]] = [
        {"member_id": member_id, "reason": reason, "detail": detail, "booking_count": counts.get(member_id, 0)}
        for member_id, (reason, detail) in sorted(found.items())
    ]
    job.write(FLAGGED_ACCOUNTS, pa.Table.from_pylist(rows, contract(FLAGGED_ACCOUNTS).arrow_schema))
    if rows:
        largest = sorted(rows, key=lambda row: -row["booking_count"])[:MAX_NAMED]
        named = "; ".join(f"{row['member_id']!r} ({row['detail']})" for row in largest)
        job.warn(
            f"{len(rows):,} account(s) with {sum(counts.values()) / tables.rows('bookings'):.1%} of the bookings are "
            f"not people: {named}{'; and more' * (len(rows) > MAX_NAMED)}. No model learns from them, and they are not "
            f"mailed. The table {FLAGGED_ACCOUNTS} lists them. If one is a person, add it to inputs.people."
        )


def _measure(tables: Tables, file: str) -> pa.Table:
    limits = {
        "min_bookings": MIN_BOOKINGS,
        "min_for_rates": min(MAX_TRIPS_IN_A_YEAR, BOOKINGS_A_DAY * MIN_CROWDED_DAYS),
        "longest_stay": LONGEST_STAY_NIGHTS,
        "stays_at_once": STAYS_AT_ONCE,
        "bookings_a_day": BOOKINGS_A_DAY,
    }
    with tables.with_records({"bookings": TableRecord(files=[file], rows=0)}).connect(Part()) as connection:
        return connection.sql(read_sql("ingest/accounts"), params=limits).to_arrow_table()


def _reason(row: dict[str, Any]) -> tuple[str, str] | None:
    if row["crowded_nights"] >= MIN_CROWDED_NIGHTS:
        return (
            "overlapping_stays",
            f"{STAYS_AT_ONCE} or more different stays at once on {row['crowded_nights']:,} nights",
        )
    if row["trips_in_a_year"] > MAX_TRIPS_IN_A_YEAR:
        return "booking_rate", f"{row['trips_in_a_year']:,} trips booked within a year"
    if row["crowded_days"] >= MIN_CROWDED_DAYS:
        return "booking_rate", f"{BOOKINGS_A_DAY} or more bookings a day on {row['crowded_days']:,} days"
    return None


def _known_members(job: Job, setting: str) -> list[str]:
    """An id that matches nobody is only counted, since it may be an erased member's."""
    if not (ids := set(getattr(job.settings.inputs, setting))):
        return []
    known = job.tables.arrow("members", ["member_id"], pc.field("member_id").isin(list(ids)))["member_id"].to_pylist()
    if unknown := len(ids) - len(known):
        job.warn(f"{unknown:,} id(s) in inputs.{setting} match no member. Write them as in the bookings: 007 is not 7.")
    return known
