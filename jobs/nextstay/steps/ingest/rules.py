"""What is particular to one input table. A table with no entry here needs only its schema file."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from nextstay.contracts import contract
from nextstay.night.job import Job
from nextstay.resources import read_sql
from nextstay.sources.columns import AMENITY_PREFIX
from nextstay.steps.ingest.storing import Judged, write_used
from nextstay.warehouse.tables import ROWS_PER_SMALL_GROUP


@dataclass(frozen=True)
class Rules:
    derive: Callable[[Job, DataFrame], DataFrame] | None = None  # Changes all rows, before duplicates are found.
    preference: tuple[str, ...] = ()  # Orders the rows of one key. The fullest row comes next.
    identity: tuple[str, ...] = ()  # Rows of one key that differ in all of these are not about one thing.
    whole_row_is_key: bool = False
    write: Callable[[Job, Judged], None] = write_used  # Makes the table from the judged rows.


def cancelled_pattern(statuses: list[str]) -> str:
    """Matches a status in lower case that holds one of the words, for Java and RE2."""
    words = "|".join(re.escape(status.strip().lower()) for status in statuses) or r"\x00"
    return rf"(?:^|[^\pL\pN])(?:{words})(?:$|[^\pL\pN])"


def _as_known_then(job: Job, rows: DataFrame) -> DataFrame:
    cancelled = cancelled_pattern(job.settings.inputs.cancelled_statuses)
    as_of = job.given.inputs.known_until.isoformat()
    return job.spark.sql(read_sql("ingest/bookings"), args={"as_of": as_of, "cancelled": cancelled}, rows=rows)


def number_hotels(judged: Judged) -> pa.Table:
    hotels = judged.used_arrow().sort_by("hotel_id")
    names = [name for name in hotels.column_names if name.startswith(AMENITY_PREFIX)]
    values = np.array([hotels[name].to_numpy() for name in names], float).reshape(len(names), len(hotels)).T
    is_given = ~np.isnan(values)
    keys = pa.array([name.removeprefix(AMENITY_PREFIX) for name in names], pa.string()).take(is_given.nonzero()[1])
    offsets = np.concatenate([[0], is_given.sum(axis=1).cumsum()])
    amenity_values = pa.MapArray.from_arrays(offsets, keys, pa.array(values[is_given]))
    return hotels.append_column("hotel_index", [np.arange(len(hotels))]).append_column("amenity_values", amenity_values)


def write_members(job: Job, judged: Judged | None) -> None:
    """``judged`` is the members file, if there is one."""
    schema = contract("members").arrow_schema
    columns = [name for name in schema.names if name != "is_listed"]
    with job.tables.connect() as connection:
        nobody = connection.from_arrow(schema.empty_table())
        listed = connection.sql(f"FROM {judged.for_duckdb} WHERE _reason IS NULL") if judged else nobody
        listed.select(*columns).create_view("listed")
        # A check of the input goes on after bookings that cannot be read.
        (connection.view("bookings") if "bookings" in job.record.tables else nobody).create_view("booked")
        job.write_sorted("members", connection.sql(read_sql("ingest/members")), ROWS_PER_SMALL_GROUP)


RULES = {
    "bookings": Rules(
        derive=_as_known_then,
        identity=("member_id", "hotel_id"),
        # An undated cancellation counts as always known, so no dated row can be later.
        preference=(
            "is_cancelled AND _known_at IS NULL DESC",
            "_known_at DESC NULLS LAST",
            "_changed_later_at NULLS FIRST",
            "is_cancelled DESC",
        ),
    ),
    "hotels": Rules(write=lambda job, judged: job.write("hotels", number_hotels(judged))),
    "members": Rules(write=write_members),
    # Of two counts for one night, the lower cannot advertise a full hotel.
    "availability": Rules(preference=("rooms_available",)),
    "reviews": Rules(whole_row_is_key=True),
    "venues": Rules(whole_row_is_key=True),
}
