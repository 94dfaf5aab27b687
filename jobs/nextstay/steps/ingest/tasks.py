"""The ingest of one table, in up to three stages of tasks. No task holds more than one group of rows.

1. Each split is read and validated, and its rows are grouped by the hash of their key.
2. In each group, repeated keys are resolved and the rejected rows written. The others are grouped by range of members.
3. Each range is sorted by member and written, so that a later task finds its members' rows in one or two files.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstay.contracts import contract, file_columns
from nextstay.night.job import Job
from nextstay.night.shuffle import Stages, divided
from nextstay.night.tasks import Sent
from nextstay.night.versions import library_versions, loaded_code_version
from nextstay.sources.currencies import convert_amounts, exchange_rates
from nextstay.sources.kept import Kept, kept_columns, with_kept_values
from nextstay.sources.parsed import ParsedFiles
from nextstay.sources.reader import read_split, scan_table
from nextstay.sources.repeats import resolve_repeats
from nextstay.sources.rows import concatenated, kept_in, with_schema
from nextstay.sources.splits import InputTable, Split
from nextstay.sources.summary import Summary
from nextstay.sources.validate import KNOWN_AT, Context
from nextstay.storage import Location
from nextstay.warehouse.tables import ROWS_PER_GROUP, ROWS_PER_SMALL_GROUP, Tables, write_part

GROUP_BYTES = 48 * 2**20
ROWS_PER_RANGE = 500_000
SAMPLE_STRIDE = 509  # A prime, so that the sample is independent of the groups.
PARTS_PER_TABLE = 100_000


@dataclass(frozen=True)
class Output:
    """Where and how the tasks write one table."""

    table: str
    folder: Location
    first_reject_part: int  # Keeps this table's parts of rejected_rows apart from those of other tables.
    rates: dict[str, float]
    kept: dict[str, Kept]
    bounds: list[str]  # The first member of each range but the first.
    bookings: Tables | None  # For the table members, which also holds everyone who has booked.


def ingest_table(stages: Stages, source: InputTable, context: Context, number: int, more_members: list[str]) -> Summary:
    """Write the table and its rejects. ``more_members`` is a sample of ids that it will hold besides its files' own."""
    job, table, names = stages.job, source.name, contract(source.name).arrow_schema.names
    # A power of two, so that a table keeps its files while it grows a little. Hotels are numbered in one piece.
    group_count = 1 if table == "hotels" else 1 << (source.size // GROUP_BYTES).bit_length()

    def read(splits: list[Split], context: Context) -> list[Summary]:
        parsed = _parsed_files(job, source, context)
        return stages.start(partial(_read, context, parsed, group_count, SAMPLE_STRIDE), splits, group_count)

    scanned = scan_table(source, context, read)
    sample = sorted(scanned.sampled_members + more_members)
    range_count = 1 + len(sample) * SAMPLE_STRIDE // ROWS_PER_RANGE
    output = Output(
        table=table,
        folder=job.folder,
        first_reject_part=number * PARTS_PER_TABLE,
        rates=exchange_rates(scanned.tallied("currency"), source.settings),
        kept=kept_columns(table, source.settings.of(table), scanned, context.as_of, source.has_semicolons),
        bounds=sorted({sample[len(sample) * each // range_count] for each in range(1, range_count)}),
        bookings=job.tables.only(["bookings"]) if table == "members" and "bookings" in job.record.tables else None,
    )
    if "member_id" in names and (group_count > 1 or output.bounds):
        resolved = stages.then(partial(_resolve, output, _send_by_member), len(output.bounds) + 1)
        stages.then(partial(_write, output))
    else:
        resolved = stages.then(partial(_resolve, output, _write))
    summary = Summary.total([scanned, *resolved])
    if summary.read != summary.used + sum(finding.rows for finding in summary.rejects.values()):
        raise RuntimeError(f"{table} has {summary.read:,} rows, and not all of them were used or rejected")
    return summary


def _parsed_files(job: Job, source: InputTable, context: Context) -> ParsedFiles | None:
    """Rows are worth keeping where tomorrow is likely to bring a further file, and leave the others as they are."""
    folder, grows = job.given.inputs.parsed_folder, file_columns(source.name).keys() & KNOWN_AT
    if not (folder and grows and len(source.stamps) > 1):
        return None
    return ParsedFiles.of(folder, context, loaded_code_version() + library_versions())


def _read(context: Context, parsed: ParsedFiles | None, group_count: int, stride: int, split: Split) -> Sent:
    summary = Summary()
    for rows in read_split(split, context, summary, parsed):
        keys = rows["_key"].to_numpy()
        if "member_id" in rows.column_names:
            sampled = rows.select(["member_id", "_reason"]).filter(keys % stride == 0)
            summary.sampled_members += sampled["member_id"].filter(pc.is_null(sampled["_reason"])).to_pylist()
        yield from divided(rows, (keys % group_count).astype(int))
    yield None, summary


def _resolve(
    output: Output, send: Callable[[Output, int, list[pa.Table]], Sent], group: int, batches: list[pa.Table]
) -> Sent:
    table, summary = output.table, Summary()
    rows = concatenated(table, batches)
    rows = resolve_repeats(table, convert_amounts(rows, output.rates) if table == "bookings" else rows, summary)
    if rows["_reason"].null_count < len(rows):
        is_used = pc.is_null(rows["_reason"])
        rejects, rows = rows.filter(pc.invert(is_used)), rows.filter(is_used)
        summary.count_rejects(rejects)
        shown = {
            "file": rejects["_file"].cast(pa.string()),
            "reason": rejects["_reason"],
            "row_values": rejects["_cells"],
        }
        listed = pa.table(shown | {"table_name": pa.repeat(table, len(rejects))})
        listed = listed.sort_by([(name, "ascending") for name in shown])
        write_part(output.folder, "rejected_rows", output.first_reject_part + group, listed)
    summary.used = len(rows)
    if table == "bookings":
        nights = pc.days_between(*(rows[name].cast(pa.date32()) for name in ("check_in", "check_out")))
        summary.tallies["repeats", "of_several_nights"] += pc.sum(pc.greater(nights, 1)).as_py() or 0
    yield from send(output, group, [rows.select([*contract(table).arrow_schema.names, *kept_in(rows), "_key"])])
    yield None, summary


def _send_by_member(output: Output, _group: int, batches: list[pa.Table]) -> Sent:
    [rows] = batches
    ranges = np.zeros(len(rows), int)
    if len(rows) and output.bounds:
        bounds, ids = pa.array(output.bounds), rows["member_id"].combine_chunks()
        # A binary search of the bounds, for all rows at once.
        for bit in reversed(range(len(bounds).bit_length())):
            further = np.minimum(ranges + (1 << bit), len(bounds))
            ranges = np.where(np.asarray(pc.greater_equal(ids, bounds.take(further - 1))), further, ranges)
    return divided(rows, ranges)


def _write(output: Output, part: int, batches: list[pa.Table]) -> Sent:
    """The order of the rows follows from their values alone, so the same rows give the same file."""
    table, schema = output.table, contract(output.table).arrow_schema
    rows = concatenated(table, batches)
    rows = rows.select([*schema.names, *kept_in(rows), "_key"])
    if table == "members":
        rows = _with_unlisted_members(output, part, rows)
    first = "member_id" if "member_id" in schema.names else schema.names[0]
    ids = rows[first].cast(schema.field(first).type).combine_chunks().dictionary_encode(null_encoding="encode")
    order = np.argsort(rows["_key"].to_numpy())
    ranks = pc.rank(ids.dictionary).to_numpy()[ids.indices.to_numpy()[order]]
    order = order[np.argsort(ranks << 32 | np.arange(len(rows), dtype=np.uint64))]
    rows = with_kept_values(rows.drop_columns("_key"), output.kept).take(order)
    rows = with_schema(rows, pa.schema([*schema, *map(rows.field, output.kept)])).combine_chunks()
    if table == "hotels":
        rows = rows.drop_columns("hotel_index").append_column("hotel_index", [np.arange(len(rows))])
    group_rows = ROWS_PER_SMALL_GROUP if first == "member_id" else ROWS_PER_GROUP
    write_part(output.folder, table, part, rows, group_rows, output.kept)
    return iter(())


def _with_unlisted_members(output: Output, part: int, listed: pa.Table) -> pa.Table:
    """Whoever books is a member."""
    listed = listed.drop_columns("is_listed").append_column("is_listed", pa.repeat(True, len(listed)))
    if not output.bookings:
        return listed
    member, starts = pc.field("member_id"), ["", *output.bounds]
    is_in_range = (member >= starts[part]) & (member < starts[part + 1] if part + 1 < len(starts) else True)
    booked = pc.unique(output.bookings.arrow("bookings", ["member_id"], is_in_range)["member_id"])
    ids = booked.filter(pc.invert(pc.is_in(booked, listed["member_id"].cast(pa.string()))))
    unlisted = {"member_id": ids, "_key": np.zeros(len(ids), np.uint64), "is_listed": pa.repeat(False, len(ids))}
    return concatenated("members", [listed, pa.table(unlisted)])
