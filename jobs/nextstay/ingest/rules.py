"""What is particular to one input table. A table with no entry here needs only its schema file."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, time

from pyspark.sql import DataFrame

from nextstay.ingest.quoting import identifier, literal
from nextstay.inputs.columns import AMENITY_PREFIX
from nextstay.night.job import Job, run_sql


@dataclass(frozen=True)
class Rules:
    derive: Callable[[Job, DataFrame], DataFrame] | None = None  # Changes all rows, before duplicates are found.
    preference: tuple[str, ...] = ()  # Orders the rows of one key. The fullest row comes next.
    whole_row_is_key: bool = False
    finish: Callable[[Job, DataFrame], DataFrame] | None = None  # Turns the used rows into the table.


def cancelled_pattern(statuses: list[str]) -> str:
    """Matches a status in lower case that holds one of the words, for Java and RE2."""
    words = "|".join(re.escape(status.strip().lower()) for status in statuses) or r"\x00"
    return rf"(?:^|[^\pL\pN])(?:{words})(?:$|[^\pL\pN])"


def _as_known_then(job: Job, rows: DataFrame) -> DataFrame:
    cancelled = cancelled_pattern(job.settings.inputs.cancelled_statuses)
    as_of = datetime.combine(job.as_of, time()).isoformat()
    return run_sql(job.spark, "ingest/bookings", {"rows": rows}, as_of=as_of, cancelled=cancelled)


def _number_hotels(job: Job, rows: DataFrame) -> DataFrame:
    names = [name for name in rows.columns if name.startswith(AMENITY_PREFIX)]
    pairs = ", ".join(f"{literal(name.removeprefix(AMENITY_PREFIX))}, {identifier(name)}" for name in names)
    values = f"map_filter(map({pairs}), (name, value) -> value IS NOT NULL)" if names else "NULL"
    return rows.coalesce(1).selectExpr(
        "*", "row_number() OVER (ORDER BY hotel_id) - 1 AS hotel_index", f"{values} AS amenity_values"
    )


def _add_booking_members(job: Job, rows: DataFrame) -> DataFrame:
    return run_sql(job.spark, "ingest/members", {"listed": rows, "bookings": job.read("bookings")})


RULES = {
    "bookings": Rules(
        derive=_as_known_then,
        preference=("_known_at DESC NULLS LAST", "_changed_later_at NULLS FIRST", "is_cancelled DESC"),
    ),
    "hotels": Rules(finish=_number_hotels),
    "members": Rules(finish=_add_booking_members),
    # Of two counts for one night, the lower cannot advertise a full hotel.
    "availability": Rules(preference=("rooms_available",)),
    "reviews": Rules(whole_row_is_key=True),
    "venues": Rules(whole_row_is_key=True),
}
