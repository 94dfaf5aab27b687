"""What the input holds that the live run does not, read by the ingest's own rules."""

from dataclasses import dataclass

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.night.job import Job
from nextstay.operations.update.unsettled import unknown_rows, unsettled_bookings
from nextstay.resources import read_sql
from nextstay.steps.ingest.cells import CellReader
from nextstay.steps.ingest.faults import NOT_FAULTS, WRONG_FIELD_COUNT
from nextstay.steps.ingest.findings import Finding, find_faults
from nextstay.steps.ingest.judge import judge_table
from nextstay.steps.ingest.prepare import prepare_table
from nextstay.steps.ingest.rules import number_hotels
from nextstay.steps.ingest.sources import Source
from nextstay.steps.ingest.storing import Judged


@dataclass(frozen=True)
class Unsettled:
    """The rows of one input table that have to go through Spark."""

    table: str
    sources: list[Source]
    cells: CellReader
    file_rows: int
    ragged_rows: int = 0

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for source in self.sources for path in source.paths)


def find_unsettled(job: Job, connection: duckdb.DuckDBPyConnection, table: str) -> Unsettled | None:
    if table not in job.given.inputs.files:
        return None
    sources, cells = prepare_table(job, connection, table, job.folder / f"{table}-staged")
    places = (job.given.inputs.folder, job.folder / f"{table}-unsettled")
    if table == "bookings":
        narrowed, ragged = unsettled_bookings(connection, sources, cells, *places)
    else:
        narrowed, ragged = unknown_rows(connection, table, contract(table).key[0], sources, *places), 0
    return Unsettled(table, narrowed, cells, sum(source.rows for source in sources), ragged)


def new_hotels(job: Job, connection: duckdb.DuckDBPyConnection, unsettled: Unsettled | None) -> pa.Table:
    """They are numbered after the run's hotels, whose numbers the stored models hold."""
    schema = contract("hotels").arrow_schema
    if not (judged := _judge(job, connection, unsettled)):
        return schema.empty_table()
    known = job.tables.arrow("hotels", ["hotel_id"])["hotel_id"]
    hotels = number_hotels(judged)
    hotels = hotels.filter(~pc.field("hotel_id").isin(known)).drop_columns("hotel_index")
    numbers = pa.array(range(len(known), len(known) + len(hotels)), pa.int32())
    return hotels.append_column("hotel_index", numbers).select(schema.names).cast(schema)


def changed_bookings(job: Job, connection: duckdb.DuckDBPyConnection, unsettled: Unsettled | None) -> pa.Table:
    """With ``former_member_id``, since a booking can move to another account."""
    schema = contract("bookings").arrow_schema
    if _judge(job, connection, unsettled):
        columns = ", ".join(schema.names)
        connection.execute(f"CREATE TEMPORARY VIEW arrived AS SELECT {columns} FROM judged WHERE _reason IS NULL")
    else:
        connection.register("arrived", schema.empty_table())
    return connection.sql(read_sql("updating/changed_bookings")).to_arrow_table()


def new_members(job: Job, connection: duckdb.DuckDBPyConnection, bookings: pa.Table) -> pa.Table:
    """Those who book without being in the run, with what the members file says of them."""
    schema = contract("members").arrow_schema
    connection.register("booked", bookings.select(["member_id"]))
    strangers = connection.sql("SELECT DISTINCT member_id FROM booked ANTI JOIN members USING (member_id)")
    ids = strangers.to_arrow_table()
    judged = _judge(job, connection, find_unsettled(job, connection, "members")) if len(ids) else None
    listed = judged.used_arrow() if judged else schema.empty_table()
    listed = listed.select([name for name in schema.names if name != "is_listed"])
    rows = ids.cast(pa.schema([schema.field("member_id")])).join(listed, "member_id", join_type="left outer")
    return rows.append_column("is_listed", pc.is_in(rows["member_id"], listed["member_id"]))


def _judge(job: Job, connection: duckdb.DuckDBPyConnection, unsettled: Unsettled | None) -> Judged | None:
    """Also leaves the rows in the view ``judged``."""
    if not unsettled:
        return None
    table, judged, faults = unsettled.table, None, []
    if unsettled.sources:
        judged = judge_table(job, table, unsettled.sources, unsettled.cells, job.folder / f"{table}-judged")
        connection.execute(f"CREATE OR REPLACE TEMPORARY VIEW judged AS FROM {judged.for_duckdb}")
        is_faulty = f"_reason NOT IN {NOT_FAULTS}"
        faults = find_faults(connection, f"(SELECT _reason AS code, _file, _cells FROM judged WHERE {is_faulty})")
    if unsettled.ragged_rows:
        faults.append(Finding(WRONG_FIELD_COUNT, unsettled.ragged_rows, table, None))
    if rejected := sum(fault.rows for fault in faults):
        summary = (
            f"{table}: {rejected:,} of {unsettled.file_rows:,} rows are rejected: {'; '.join(map(str, faults[:5]))}."
        )
        if table == "bookings" and rejected > job.settings.inputs.max_rejected_share * unsettled.file_rows:
            raise NextstayError(
                f"{summary} That is over the live run's inputs.max_rejected_share, so nothing was changed. "
                "Correct the rows; `nextstay check` says more."
            )
        job.warn(f"{summary} They are left out.")
    return judged
