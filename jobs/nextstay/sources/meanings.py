"""A batch while it is validated, and what is particular to one table. Any other table needs only its schema."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import reduce
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstay.settings.inputs import InputSettings
from nextstay.sources.columns import AMENITY_PREFIX
from nextstay.sources.coordinates import time_zone_at
from nextstay.sources.currencies import UNNAMED
from nextstay.sources.parsing.dates import TIME, Times
from nextstay.sources.parsing.numbers import currency_code
from nextstay.sources.parsing.statuses import CANCELLED, UNKNOWN, event_status_meaning, status_meaning
from nextstay.sources.parsing.text import emptied, map_distinct
from nextstay.sources.references import Hotels
from nextstay.sources.rows import computed
from nextstay.sources.summary import UNKNOWN_STATUS, UNKNOWN_ZONE, Summary

# Stored warehouses hold these ids, so the recipe must not change.
DERIVED_ID = "left(md5(concat_ws(chr(31), member_id, hotel_id, booked_at::TEXT, check_in::DATE::TEXT)), 20)"


@dataclass
class ParsedRows:
    count: int
    settings: InputSettings
    known_until: datetime
    hotels: Hotels | None = None
    written: dict[str, pa.Array] = field(default_factory=dict)  # Each column's cleaned cells.
    values: dict[str, pa.Array] = field(default_factory=dict)
    times: dict[str, Times] = field(default_factory=dict)
    currencies: dict[str, pa.Array | None] = field(default_factory=dict)  # Written beside each column's numbers.
    flags: dict[str, tuple[pa.Array, pa.Array]] = field(default_factory=dict)  # Whether it is set, and since when.
    unreadable_flags: list[tuple[str, pa.Array]] = field(default_factory=list)
    notes: list[tuple[str, pa.Array]] = field(default_factory=list)  # Faults that do not reject a row.
    other_accents: int = 0  # Rows that refer to an id whose accents are stored in another way.
    later_times: int = 0

    def __post_init__(self) -> None:
        self.reasons = pa.nulls(self.count, pa.string())

    @property
    def is_sound(self) -> pa.Array:
        return self.reasons.is_null()

    def get(self, name: str, kind: pa.DataType) -> pa.Array:
        return self.values[name] if name in self.values else pa.nulls(self.count, kind)

    def flag(self, name: str) -> tuple[pa.Array, pa.Array]:
        return self.flags.get(name) or (pa.repeat(False, self.count), pa.nulls(self.count, TIME))

    def is_later(self, times: pa.Array) -> pa.Array:
        """The only use of ``known_until``. Rows with no later time are thus read alike on every later night."""
        is_later = pc.greater_equal(times, self.known_until).fill_null(False)
        self.later_times += is_later.true_count
        return is_later

    def is_known_to_be(self, name: str) -> pa.Array:
        """A flag with no time of its own is dated by the row's change. With neither, it was always known."""
        is_set, since = self.flag(name)
        return pc.and_not(is_set, self.is_later(pc.coalesce(since, self.get("updated_at", TIME))))

    def reject(self, code: str, where: pa.Array) -> None:
        """A row keeps the first reason that it is given."""
        if where.true_count:
            self.reasons = pc.if_else(pc.and_(where.fill_null(False), self.is_sound), code, self.reasons)

    def note(self, code: str, where: pa.Array) -> None:
        if where.true_count:
            self.notes.append((code, where.fill_null(False)))

    def fault(self, code: str, where: pa.Array, rejects: bool, empties: tuple[str, ...]) -> None:
        """Reject the rows, or else keep them without their values in ``empties``."""
        if rejects:
            self.reject(code, where)
        else:
            self.note(code, where)
            self.values |= {name: emptied(self.values[name], where) for name in empties if name in self.values}


def _bookings(rows: ParsedRows, summary: Summary) -> None:
    """Each row as it was known at the time that the run stands on."""
    status, updated_at = rows.get("status", pa.string()), rows.get("updated_at", TIME)
    meaning = map_distinct(status, lambda text: status_meaning(text, rows.settings), pa.string())
    is_flagged, since = rows.flag("is_cancelled")
    cancelled_at = pc.coalesce(rows.get("cancelled_at", TIME), since)
    says_cancelled = pc.or_(pc.or_(is_flagged, cancelled_at.is_valid()), pc.equal(meaning, CANCELLED).fill_null(False))
    rows.flags["is_cancelled"] = says_cancelled, cancelled_at
    is_cancelled = rows.is_known_to_be("is_cancelled")
    rows.reject(UNKNOWN_STATUS, pc.and_not(pc.equal(meaning, UNKNOWN), says_cancelled))

    deleted_at = rows.flag("is_deleted")[1]
    updated_at = pc.max_element_wise(updated_at, emptied(deleted_at, rows.is_later(deleted_at)))
    changed_at = pc.max_element_wise(updated_at, cancelled_at)
    is_changed_later, is_updated_later = rows.is_later(changed_at), rows.is_later(updated_at)
    ids = rows.get("booking_id", pa.string())
    if ids.null_count:
        parts = {name: rows.get(name, pa.string()) for name in ("member_id", "hotel_id", "booked_at", "check_in")}
        ids = pc.coalesce(ids, computed(DERIVED_ID, parts))
    rows.values |= {
        "booking_id": ids,
        "is_cancelled": is_cancelled,
        "status": emptied(status, pc.and_(pc.and_not(is_changed_later, is_cancelled), rows.is_sound)),
        "cancelled_at": emptied(cancelled_at, pc.invert(is_cancelled)),
        "updated_at": emptied(updated_at, is_updated_later),
        "_updated_later_at": emptied(updated_at, pc.invert(is_updated_later)),
        "_changed_later_at": emptied(changed_at, pc.invert(is_changed_later)),
    }
    _name_currencies(rows, summary)
    _use_hotels_dates(rows, summary, ("check_in", "check_out"))


def _use_hotels_dates(rows: ParsedRows, summary: Summary, names: tuple[str, ...]) -> None:
    """A day that is given as a moment is the day at the hotel. A row whose times are all midnight gives plain days."""
    times = {name: rows.times[name] for name in names if name in rows.times}
    if not rows.hotels or all(each.offset.null_count == rows.count for each in times.values()):
        return
    has_time = [pc.not_equal(each.clock, pc.floor_temporal(each.clock, unit="day")) for each in times.values()]
    is_moment = reduce(pc.or_, (each.fill_null(False) for each in has_time))
    zones = rows.hotels.time_zones(emptied(rows.get("hotel_id", pa.string()), pc.invert(is_moment)))
    for name, each in times.items():
        days = pc.floor_temporal(each.in_zones(zones), unit="day")
        rows.values[name] = emptied(days, rows.values[name].is_null())
    is_utc = reduce(pc.or_kleene, (each.is_utc for each in times.values()))
    is_unplaced = reduce(pc.and_, (is_utc, is_moment, zones.is_null(), rows.is_sound))
    summary.tallies["zone", "unknown"] += is_unplaced.true_count


def _name_currencies(rows: ParsedRows, summary: Summary) -> None:
    amounts = rows.get("amount", pa.float64())
    currencies = map_distinct(rows.get("currency", pa.string()), currency_code, pa.string())
    if (beside := rows.currencies.get("amount")) is not None:
        # A code beside the number comes first, then the column, then a sign such as $.
        codes = emptied(beside, pc.not_equal(pc.utf8_length(beside), 3))
        currencies = pc.coalesce(codes, currencies, beside)
    rows.values |= {"currency": currencies, "original_amount": emptied(amounts, currencies.is_null())}
    is_priced = pc.and_(rows.is_sound, pc.not_equal(amounts, 0.0))
    summary.tally("currency", currencies.fill_null(UNNAMED).filter(is_priced))


def _availability(rows: ParsedRows, summary: Summary) -> None:
    _use_hotels_dates(rows, summary, ("date",))
    if "price" not in rows.values:
        return
    prices = emptied(rows.values["price"], pc.less_equal(rows.get("rooms_available", pa.float64()), 0))
    rows.values["price"] = prices
    if (types := rows.values.get("room_type")) is not None:
        is_priced = pc.and_(prices.is_valid(), types.is_valid())
        offsets = np.concatenate([[0], np.cumsum(is_priced)])
        rows.values["room_prices"] = pa.MapArray.from_arrays(
            offsets, types.filter(is_priced), prices.filter(is_priced), mask=pc.invert(is_priced)
        )


def _hotels(rows: ParsedRows, _summary: Summary) -> None:
    """The amenity_* columns become one."""
    names = [name for name in rows.values if name.startswith(AMENITY_PREFIX)]
    columns = [rows.values[name].to_numpy(zero_copy_only=False) for name in names]
    values = np.column_stack(columns) if columns else np.empty((rows.count, 0))
    is_given = ~np.isnan(values)
    keys = pa.array([name.removeprefix(AMENITY_PREFIX) for name in names], pa.string()).take(is_given.nonzero()[1])
    offsets = np.concatenate([[0], is_given.sum(axis=1).cumsum()])
    rows.values["amenity_values"] = pa.MapArray.from_arrays(offsets, keys, pa.array(values[is_given]))


def _reviews(rows: ParsedRows, summary: Summary) -> None:
    """Count the ratings by the lowest usual scale that holds them."""
    is_counted = pc.is_in(rows.reasons, pa.array([None, "out_of_range_rating"]))
    ratings = rows.get("rating", pa.float64()).filter(is_counted)
    for below, scale in pairwise((0, 5, 10, 100)):
        summary.tallies["rating", str(scale)] += pc.and_(
            pc.greater(ratings, below), pc.less_equal(ratings, scale)
        ).true_count


def _events(rows: ParsedRows, summary: Summary) -> None:
    statuses = rows.get("status", pa.string())
    summary.tally(
        "event status", statuses.filter(pc.equal(map_distinct(statuses, event_status_meaning, pa.string()), UNKNOWN))
    )
    if (is_cancelled := rows.flag("is_cancelled")[0]).true_count:
        rows.values["status"] = pc.if_else(is_cancelled, "cancelled", rows.get("status", pa.string()))
    zoned = {name: times for name, times in rows.times.items() if times.offset.null_count < rows.count}
    if not zoned:
        return
    columns = [rows.get(name, pa.string()).to_pylist() for name in ("latitude", "longitude", "city", "country")]
    places = list(zip(*columns, strict=True))
    own = rows.settings.tables.get("events")
    found = {place: time_zone_at(*place) or (own and own.time_zone) for place in set(places)}
    zones = pa.array([found[place] for place in places], pa.string())
    for name, times in zoned.items():
        rows.values[name] = replace(times, clock=rows.values[name]).in_zones(zones)
        # Where the place is not known, any other offset is taken for the venue's own.
        rows.fault(UNKNOWN_ZONE, pc.and_(times.is_utc, zones.is_null()), name == "starts_at", (name,))


MEANINGS: dict[str, Callable[[ParsedRows, Summary], None]] = {
    "availability": _availability,
    "bookings": _bookings,
    "events": _events,
    "hotels": _hotels,
    "reviews": _reviews,
}
