"""Giving each row of a batch its typed values, or a reason to reject it. Most rules follow from the table's schema."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import partial, reduce

import pyarrow as pa
import pyarrow.compute as pc

from nextstay.contracts import contract, file_columns
from nextstay.settings.inputs import InputSettings
from nextstay.sources.address_ids import with_hashed_ids
from nextstay.sources.columns import FLAGS, KEPT_PREFIX, column_of, is_id, name_key
from nextstay.sources.coordinates import is_swapped
from nextstay.sources.erasures import mentions_erased
from nextstay.sources.kept import read_kept
from nextstay.sources.meanings import MEANINGS, ParsedRows
from nextstay.sources.merges import merge_targets
from nextstay.sources.parsing.dates import parse_times
from nextstay.sources.parsing.formats import Clues, Formats
from nextstay.sources.parsing.numbers import parse_numbers
from nextstay.sources.parsing.statuses import parse_flag
from nextstay.sources.parsing.text import (
    NO_NUMBER_OR_DATE,
    clean_ids,
    clean_text,
    emptied,
    is_rounded,
    is_too_long,
    map_distinct,
    may_hold,
    parse_list,
    without_addresses,
    without_html_escapes,
)
from nextstay.sources.references import Hotels, Merges, looked_up
from nextstay.sources.rows import as_json, hashed, named_file, row_schema
from nextstay.sources.splits import Split
from nextstay.sources.summary import (
    AFTER_AS_OF,
    DELETED,
    ERASED,
    LATER_TIMES,
    NO_MEMBER,
    NOT_FAULTS,
    SWAPPED,
    TOO_LONG,
    UNKNOWN_HOTEL,
    UNKNOWN_STATUS,
    WRONG_FIELD_COUNT,
    Finding,
    Summary,
)
from nextstay.sources.values import ADDRESS_MASK, FILE, IS_RAGGED, country_code, is_unknown_country_name, plain_names
from nextstay.warehouse.erasures import Erasures
from nextstay.warehouse.tables import ACTIVITY_TABLES

# The columns that say when a row became known.
KNOWN_AT = ("booked_at", "reviewed_at", "checked_in_at", "searched_at")
# Left empty, these would let a run see the future, count a cancelled booking as a stay, or take praise for blame.
MUST_BE_READABLE = (*KNOWN_AT, "cancelled_at", "rating")
# Systems write 1900-01-01 or 9999-12-31 for "never".
FIRST_DAY, LAST_DAY = datetime(1900, 1, 2), datetime(2199, 12, 31)
# Their names are compared with each other, so an accent must be stored one way.
NAMED_TABLES = ("hotels", "events", "venues", "artists")
TOTALS = ["total", "totals", "grand total", "total:"]
COORDINATES = ("latitude", "longitude")


@dataclass(frozen=True)
class Context:
    """All that the rows of a table are read by. It is sent to each task."""

    table: str
    settings: InputSettings
    as_of: date
    known_until: datetime
    erasures: Erasures = field(default_factory=Erasures)
    hotels: Hotels | None = None  # Those that a row may refer to.
    merges: Merges | None = None
    address_key: str = ""  # Given if addresses serve as members' ids.
    formats: Formats = field(default_factory=Formats)
    has_semicolons: bool = False


def validate_rows(batch: pa.Table, split: Split, context: Context, summary: Summary) -> pa.Table:
    """Every row of the batch, as ``with_keys`` takes it. What the rows show is added to ``summary``."""
    table, is_ragged = context.table, IS_RAGGED in batch.column_names
    rows = ParsedRows(len(batch), context.settings, context.known_until, context.hotels)
    files = batch[FILE].combine_chunks() if FILE in batch.column_names else named_file(split.file, len(batch))
    batch = with_hashed_ids(batch.select([name for name in batch.column_names if name != FILE]), context.address_key)
    names = sorted(name for name in batch.column_names if name != IS_RAGGED and not column_of(table, name).private)
    # The cells of a ragged row can be in the wrong columns, so they say nothing about the table's formats.
    clues = Clues() if is_ragged else summary.clues
    for name in (name for name in names if not name.startswith(KEPT_PREFIX)):
        parse = read_flag if name.split()[0] in FLAGS else _parse_column
        parse(rows, name, batch[name].combine_chunks(), context, clues)
    _put_coordinates_right(rows)
    if context.hotels and "hotel_id" in rows.values:
        rows.values["hotel_id"] = context.hotels.own_ids(rows.values["hotel_id"])

    # In order of precedence. A row from after the as-of date has no other fault, so that it cannot affect the run.
    if context.erasures and "member_id" in rows.values:
        rows.reject(ERASED, context.erasures.among(rows.values["member_id"]))
        if context.merges and context.merges.erased:
            rows.reject(ERASED, pc.is_in(rows.values["member_id"], pa.array(context.merges.erased)))
    for name in rows.values.keys() & KNOWN_AT:
        rows.reject(AFTER_AS_OF, rows.is_later(rows.values[name]))
    if is_ragged:
        rows.reject(WRONG_FIELD_COUNT, pa.repeat(True, len(batch)))
    _reject_what_is_no_data(rows, table, split)
    rows.reject(DELETED, rows.is_known_to_be("is_deleted"))
    if table in ACTIVITY_TABLES:
        _set_aside_guests(rows, table)
    for name in (name for name in names if name.startswith(KEPT_PREFIX)):
        rows.written[name] = read_kept(name, batch[name].combine_chunks(), rows.is_sound, summary)
        rows.reject(TOO_LONG + name.removeprefix(KEPT_PREFIX), is_too_long(rows.written[name]))
    _check_cells(rows, context)
    if meaning := MEANINGS.get(table):
        meaning(rows, summary)
    summary.read += len(batch)
    summary.tallies[LATER_TIMES] += rows.later_times
    return _finished(rows, batch, files, context, split, summary)


def with_keys(rows: pa.Table, context: Context) -> pa.Table:
    """Validated rows with the columns of ``row_schema``: under the profiles that remain after merges, and with keys.

    Merges come last, so that an id which is derived from the member's outlasts one.
    """
    table = context.table
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    if context.merges and table == "members":
        columns["merged_into"] = looked_up(columns["member_id"].cast(pa.string()), context.merges.remaining)
    elif context.merges and "member_id" in columns:
        columns["member_id"] = context.merges.followed(columns["member_id"].cast(pa.string()))
    keys = hashed({name: columns[name] for name in contract(table).key or contract(table).arrow_schema.names})
    if columns["_reason"].null_count < len(rows):
        # Broken rows can all lack their key, and must not all go to one task.
        keeps_key = pc.is_in(columns["_reason"], pa.array([None, DELETED, UNKNOWN_STATUS]))
        keys = pc.if_else(keeps_key, keys, hashed({"cells": columns["_cells"]}))
    return pa.table(columns | {"_key": keys})


def _parse_column(rows: ParsedRows, name: str, cells: pa.Array, context: Context, clues: Clues) -> None:
    table, column = context.table, column_of(context.table, name)
    if column.type in ("date", "timestamp"):
        times = rows.times[name] = parse_times(cells, name, context.formats.date_order, context.as_of, clues)
        if column.type == "date":
            values = pc.floor_temporal(times.clock, unit="day")
        else:
            values = times.clock if table == "events" else times.in_utc(context.settings.of(table).time_zone or "UTC")
        written = times.written
    elif column.type in ("int", "long", "float", "double"):
        numbers = parse_numbers(cells, name, column, context.formats.decimal_mark, context.has_semicolons, clues)
        written, values, rows.currencies[name] = numbers.written, numbers.values, numbers.currencies
    else:
        if table in NAMED_TABLES and not is_id(name):
            cells = without_html_escapes(cells)
        written = values = without_addresses(clean_text(cells))
        if is_id(name):
            values = merge_targets(clean_ids(values)) if name == "merged_into" else clean_ids(values)
        elif (table in NAMED_TABLES or name == "tier") and pc.string_is_ascii(values).false_count:
            values = plain_names(values)
        if column.type == "bool":
            values = map_distinct(values, partial(parse_flag, name=name), pa.bool_())
        elif column.type == "list of text":
            values = map_distinct(values, partial(parse_list, is_amenities=name == "amenities"), column.arrow_type)
            # JSON can spell an accent or an @ as an escape.
            items = without_addresses(plain_names(values.values))
            values = pa.ListArray.from_arrays(values.offsets, items, mask=values.is_null())
        elif name == "country":
            values = map_distinct(values, country_code, pa.string())
        elif column.values:
            allowed = {name_key(each): each for each in column.values}
            values = map_distinct(values, lambda text: allowed.get(name_key(text), text), pa.string())
        elif name == "gender":
            values = map_distinct(values, str.lower, pa.string())
    rows.written[name], rows.values[name] = written, values


def read_flag(rows: ParsedRows, name: str, cells: pa.Array, context: Context, clues: Clues) -> None:
    """A flag is a yes or a no, or the time since when it holds. Any of several columns can set it."""
    flag, says = name.split()[0], pa.nulls(len(cells), pa.bool_())
    if cells.type == pa.string():
        cells = without_addresses(clean_text(cells, NO_NUMBER_OR_DATE))
        says = map_distinct(cells, partial(parse_flag, name=flag), pa.bool_())
    times = parse_times(emptied(cells, says.is_valid()), flag, context.formats.date_order, context.as_of, clues)
    since = times.in_utc(context.settings.of(context.table).time_zone or "UTC")
    is_a_time = pc.and_(pc.greater(since, datetime(1970, 1, 2)), pc.less(since, LAST_DAY))
    is_set, since = pc.coalesce(says, is_a_time), emptied(since, pc.invert(is_a_time))
    rows.written[name] = cells
    rows.unreadable_flags.append((flag, pc.and_(cells.is_valid(), is_set.is_null())))
    was_set, was_since = rows.flag(flag)
    rows.flags[flag] = pc.or_(was_set, is_set.fill_null(False)), pc.min_element_wise(was_since, since)


def _put_coordinates_right(rows: ParsedRows) -> None:
    if rows.values.keys() >= {*COORDINATES}:
        north, east = (rows.values[name] for name in COORDINATES)
        if (swapped := is_swapped(north, east, rows.values.get("country"))).true_count:
            rows.values |= {"latitude": pc.if_else(swapped, east, north), "longitude": pc.if_else(swapped, north, east)}
            rows.note(SWAPPED, swapped)


def _reject_what_is_no_data(rows: ParsedRows, table: str, split: Split) -> None:
    # A crawl has its own limit on replies, and must not stop a night.
    for name, cells in rows.written.items() if not split.is_crawled else ():
        if cells.type == pa.string():
            rows.reject(TOO_LONG + name, is_too_long(cells))
    # A header repeated where files were joined, or a totals row, would pass for a hotel, a member or a venue.
    labels = [name for name in split.headings if column_of(table, name).required and (is_id(name) or name == "name")]
    if labels and (values := rows.values.get(labels[0])) is not None:
        rows.reject("repeated_header", pc.equal(values, split.headings[labels[0]]))
        # Artists have nothing to add up, and Total is a band.
        if table != "artists" and may_hold(values, b"T", b"t"):
            rows.reject("totals_row", pc.is_in(pc.ascii_lower(values), pa.array(TOTALS)))


def _set_aside_guests(rows: ParsedRows, table: str) -> None:
    """A row that lacks nothing but the member is of a guest who is not one."""
    if (ids := rows.values.get("member_id")) is not None and ids.null_count:
        others = [name for name in rows.values if name != "member_id" and column_of(table, name).required]
        rows.reject(NO_MEMBER, reduce(pc.and_, (rows.values[name].is_valid() for name in others), ids.is_null()))


def _check_cells(rows: ParsedRows, context: Context) -> None:
    table, values, written = context.table, dict(rows.values), rows.written
    for name in sorted(values, key=lambda name: not column_of(table, name).required):
        column, value = column_of(table, name), values[name]
        fault = partial(rows.fault, empties=COORDINATES if name in COORDINATES else (name,))
        if column.required:
            rows.reject(f"missing_{name}", (value if column.type == "text" else written[name]).is_null())
        if column.type != "text" and value.null_count > written[name].null_count:
            is_unreadable = pc.and_(value.is_null(), written[name].is_valid())
            fault(f"unreadable_{name}", is_unreadable, column.required or name in MUST_BE_READABLE)
        if is_id(name):
            fault(f"rounded_{name}", is_rounded(value), column.required)
        if (is_allowed := _is_allowed(table, name, value)) is not None:
            fault(f"out_of_range_{name}", pc.invert(is_allowed), column.required or name == "rating")
    for flag, is_unreadable in rows.unreadable_flags:
        rows.reject(f"unreadable_{flag}", is_unreadable)
    if values.keys() >= {*COORDINATES}:
        fault = partial(rows.fault, rejects=column_of(table, "latitude").required, empties=COORDINATES)
        fault("zero_coordinates", pc.and_(*(pc.equal(values[name], 0.0) for name in COORDINATES)))
        fault("half_of_coordinates", pc.xor(*(written[name].is_null() for name in COORDINATES)))
    if values.keys() >= {"check_in", "check_out"}:
        is_early = pc.less(values["check_out"], values["check_in"])
        rows.fault("check_out_before_check_in", is_early, False, ("check_out",))
    if "cancelled_at" in values:
        # Such as 1970-01-01 for "never". The slack allows for a date without a time, or in another zone.
        is_early = pc.less(values["cancelled_at"], pc.subtract(values["booked_at"], timedelta(2)))
        rows.fault("before_booking_cancelled_at", is_early, False, ("cancelled_at",))
    # These come late, because a row that is broken anyway does not show that addresses serve as ids.
    for name in filter(is_id, values):
        if may_hold(values[name], b"["):
            rows.reject(f"address_as_{name}", pc.match_substring(values[name], ADDRESS_MASK))
    if context.hotels and (ids := values.get("hotel_id")) is not None:
        is_unknown = pc.and_not(ids.is_valid(), pc.is_in(ids, context.hotels.ids))
        rows.reject(UNKNOWN_HOTEL, is_unknown)
        if is_unknown.true_count:
            known = pc.utf8_normalize(context.hotels.ids, "NFC")
            rows.other_accents += pc.is_in(pc.utf8_normalize(ids.filter(is_unknown), "NFC"), known).true_count


def _is_allowed(table: str, name: str, values: pa.Array) -> pa.Array | None:
    column = column_of(table, name)
    if column.type in ("date", "timestamp"):
        return pc.and_(pc.greater_equal(values, FIRST_DAY), pc.less_equal(values, LAST_DAY))
    if column.type in ("int", "long", "float", "double"):
        limit = 2.0**31 - 1 if column.type == "int" else 1e15
        low, high = -limit if column.min is None else column.min, limit if column.max is None else column.max
        is_allowed = pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high))
        return pc.and_(is_allowed, pc.equal(values, pc.floor(values))) if column.type in ("int", "long") else is_allowed
    return pc.or_(values.is_null(), pc.is_in(values, pa.array(column.values))) if column.values else None


def _finished(
    rows: ParsedRows, batch: pa.Table, files: pa.Array, context: Context, split: Split, summary: Summary
) -> pa.Table:
    table, count, is_sound = context.table, rows.count, rows.is_sound
    written = {name: rows.written[name] for name in [*file_columns(table), *rows.written] if name in rows.written}
    for code, has_fault in rows.notes:
        if found := (has_fault := pc.and_(has_fault, is_sound)).true_count:
            place = pc.index(has_fault, True).as_py()
            example = as_json(table, {name: cells.slice(place, 1) for name, cells in written.items()})
            summary.notes.add(Finding(code, found, files[place].as_py(), example[0].as_py()))
    summary.tallies["accents", ""] += rows.other_accents
    if "country" in rows.values:
        names = pc.unique(rows.values["country"]).drop_null().to_pylist()
        summary.tallies.update(("country", name) for name in names if is_unknown_country_name(name))

    schema, columns = row_schema(table), {}
    for name, wanted in zip(schema.names, schema.types, strict=True):
        values = rows.values.get(name, pa.nulls(count))
        # Only a rejected row can have a value that does not fit.
        columns[name] = pa.nulls(count) if values.null_count == count else values.cast(wanted, safe=False)
    for name in (KEPT_PREFIX + name for name in context.settings.of(table).keep):
        columns[name] = rows.written[name] if name in rows.written else pa.nulls(count, pa.string())
    columns[FILE] = files
    columns["_loses_ties"] = pa.repeat(split.is_crawled, count)
    if is_sound.false_count:
        is_rejected, reasons = pc.invert(is_sound), rows.reasons
        rejects = {name: cells.filter(is_rejected) for name, cells in written.items()}
        cells = _shown_cells(rejects, batch.filter(is_rejected), reasons.filter(is_rejected), context)
        columns["_reason"], columns["_cells"] = reasons, pc.replace_with_mask(reasons, is_rejected, cells)
    return pa.table(columns)


def _shown_cells(rejects: dict[str, pa.Array], raw: pa.Table, reasons: pa.Array, context: Context) -> pa.Array:
    """Nothing is kept of an erased member's row, nor of a broken row that may be theirs."""
    is_hidden = pc.equal(reasons, ERASED)
    if context.erasures and "member_id" in file_columns(context.table):
        is_whole = pc.is_in(reasons, pa.array([ERASED] if IS_RAGGED in raw.column_names else NOT_FAULTS))
        if len(broken := raw.filter(pc.invert(is_whole))):
            is_hidden = pc.replace_with_mask(is_hidden, pc.invert(is_whole), mentions_erased(broken, context.erasures))
    return pc.if_else(is_hidden, "{}", as_json(context.table, rejects))
