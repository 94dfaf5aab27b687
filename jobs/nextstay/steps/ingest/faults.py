"""What can be wrong with a row, as Spark SQL conditions. Most follow from the table's schema.

A condition sees a column's parsed value under its name, and the cell that it came from under ``raw(name)``.
"""

from dataclasses import dataclass
from datetime import date, datetime

import pyarrow as pa

from nextstay.contracts import Column
from nextstay.sources.columns import column_of, is_id
from nextstay.sources.quoting import identifier, literal, literals, matches
from nextstay.sources.rows import IS_RAGGED, MAX_FIELD_CHARACTERS
from nextstay.sources.values import ADDRESS_MASK, ROUNDED_ID
from nextstay.steps.ingest.sources import Source
from nextstay.steps.ingest.survey import NUMBER_TYPES, TIME_TYPES

AFTER_AS_OF, DUPLICATE, ERASED = "after_as_of", "duplicate", "erased"
NOT_FAULTS = (AFTER_AS_OF, DUPLICATE, ERASED)  # These count towards no limit.
WRONG_FIELD_COUNT, SWAPPED = "wrong_field_count", "swapped_coordinates"
SHARED_ID = "id_of_another_booking"
ADDRESS_AS_MEMBER_ID, TOO_LONG = "address_as_member_id", "too_long_"
# The columns that say when a row became known.
KNOWN_AT = ("booked_at", "reviewed_at", "checked_in_at", "searched_at")
# Left empty, these would let a run see the future, or count a cancelled booking as a stay.
MUST_BE_READABLE = (*KNOWN_AT, "cancelled_at")
# Systems write 1900-01-01 or 9999-12-31 for "never".
FIRST_DAY, LAST_DAY = date(1900, 1, 2), date(2199, 12, 31)


@dataclass(frozen=True)
class Fault:
    code: str
    condition: str
    rejects: bool = True
    empties: tuple[str, ...] = ()  # The columns that a row which is kept loses.


def raw(name: str) -> str:
    return identifier(f"_raw_{name}")


def row_faults(table: str, source: Source, known_until: datetime, erasures: list[str]) -> list[Fault]:
    """In order of precedence. A later row is only that, so that nothing in it can affect the run."""
    names = list(source.types)
    faults = []
    if erasures and "member_id" in names:
        faults.append(Fault(ERASED, f"sha2(member_id, 256) IN ({literals(erasures)})"))
    faults += [Fault(AFTER_AS_OF, f"{name} >= TIMESTAMP_NTZ '{known_until}'") for name in names if name in KNOWN_AT]
    faults.append(Fault(WRONG_FIELD_COUNT, IS_RAGGED))
    faults += _long_values(source) + _rows_that_are_no_data(table, source)
    for name in sorted(names, key=lambda name: (not column_of(table, name).required, name)):
        faults += _cell_faults(name, column_of(table, name), source.is_text(name))
    if "latitude" in names and "longitude" in names:
        both, required = ("latitude", "longitude"), column_of(table, "latitude").required
        faults.append(Fault("zero_coordinates", "latitude = 0 AND longitude = 0", required, both))
        is_half = f"({raw('latitude')} IS NULL) != ({raw('longitude')} IS NULL)"
        faults.append(Fault("half_of_coordinates", is_half, required, both))
        faults.append(Fault(SWAPPED, "_is_swapped", rejects=False))
    if "check_in" in names and "check_out" in names:
        faults.append(Fault("check_out_before_check_in", "check_out < check_in", False, ("check_out",)))
    if "cancelled_at" in names:
        # Such as 1970-01-01 for "never". The day of slack allows for a date without a time, or in another zone.
        is_early = "cancelled_at < booked_at - INTERVAL 2 DAYS"
        faults.append(Fault("before_booking_cancelled_at", is_early, False, ("cancelled_at",)))
    # Last, because a row that is broken anyway does not show that addresses serve as ids.
    ids = [name for name in names if is_id(name) and source.is_text(name)]
    return faults + [Fault(f"address_as_{name}", f"contains({name}, {literal(ADDRESS_MASK)})") for name in ids]


def _long_values(source: Source) -> list[Fault]:
    """The reader of text files has refused its own. A crawl has the limit on replies, and must not stop a night."""
    if source.layout.format == "csv" or source.is_crawled:
        return []
    texts = {name: raw(name) for name in source.types if source.is_text(name)}
    texts |= {name: f"array_join({raw(name)}, ';')" for name, kind in source.types.items() if pa.types.is_list(kind)}
    # Bytes are known without counting, and spare nearly every value the count of its characters.
    limit = MAX_FIELD_CHARACTERS
    return [
        Fault(TOO_LONG + name, f"octet_length({text}) > {limit} AND length({text}) > {limit}")
        for name, text in sorted(texts.items())
    ]


def _rows_that_are_no_data(table: str, source: Source) -> list[Fault]:
    """A header repeated where files were joined, or a totals row, would pass for a hotel, a member or a venue."""
    required = [name for name in source.types if column_of(table, name).required]
    labels = [name for name in required if is_id(name) or name == "name"]
    if not labels or source.layout.format == "parquet":
        return []
    name = min(labels, key=source.layout.positions.__getitem__)
    heading = source.layout.header[source.layout.positions[name]].strip()
    totals = [
        spelling for word in ("Total", "Totals", "Grand Total") for spelling in (word, word.upper(), word.lower())
    ]
    faults = [Fault("repeated_header", f"{name} = {literal(heading)}")]
    if table != "artists":  # They have nothing to add up, and Total is a band.
        faults.append(Fault("totals_row", f"{name} IN ({literals([*totals, 'Grand total', 'Total:'])})"))
    return faults


def _cell_faults(name: str, column: Column, is_text: bool) -> list[Fault]:
    value, faults = identifier(name), []
    empties = ("latitude", "longitude") if name in ("latitude", "longitude") else (name,)
    if column.required:
        faults.append(Fault(f"missing_{name}", f"{value if column.type == 'text' else raw(name)} IS NULL"))
    if is_text and column.type in (*TIME_TYPES, *NUMBER_TYPES, "bool"):
        rejects = column.required or name in MUST_BE_READABLE
        faults.append(Fault(f"unreadable_{name}", f"{value} IS NULL AND {raw(name)} IS NOT NULL", rejects, empties))
    if is_text and is_id(name):
        is_rounded = f"contains({value}, '+') AND {matches(value, ROUNDED_ID)}"
        faults.append(Fault(f"rounded_{name}", is_rounded, column.required, empties))
    if allowed := _allowed(value, column):
        faults.append(Fault(f"out_of_range_{name}", f"NOT ({allowed})", column.required, empties))
    return faults


def _allowed(value: str, column: Column) -> str | None:
    if column.type in TIME_TYPES:
        kind = "DATE" if column.type == "date" else "TIMESTAMP_NTZ"
        return f"{value} >= {kind} '{FIRST_DAY}' AND {value} <= {kind} '{LAST_DAY}'"
    if column.type in NUMBER_TYPES:
        limit = 2**31 - 1 if column.type == "int" else 1e15
        low, high = -limit if column.min is None else column.min, limit if column.max is None else column.max
        whole = f" AND {value} = rint({value})" if column.type in ("int", "long") else ""
        return f"{value} >= {low}D AND {value} <= {high}D{whole}"
    return f"{value} IN ({literals(column.values)})" if column.values else None
