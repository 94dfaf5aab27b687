"""Dividing the members into ranges of ids, each the work of one task.

The ingest sorts each file by member, so a task finds its rows by the row groups' statistics and nothing is shuffled.
"""

from nextstay.resources import read_sql
from nextstay.warehouse.tables import Part, Tables

# What a row of each table costs a task, and what one task may have: some 100,000 members with their rows.
WEIGHTS = {"members": 5, "bookings": 1, "searches": 1}
WEIGHT_PER_PART = 1_200_000
SAMPLED_WEIGHT_PER_PART = 50_000


def member_parts(tables: Tables, least: int = 0) -> list[Part]:
    """Between them they hold every id. They follow from the rows alone, not from the machine or the files, because
    sums in floating point depend on which members share a block."""
    total = sum(weight * tables.rows(table) for table, weight in WEIGHTS.items())
    count = max(least, 2 * (1 + total // (2 * WEIGHT_PER_PART)))
    stride = 1 + total // (count * SAMPLED_WEIGHT_PER_PART)
    with tables.connect() as connection:
        rows = connection.sql(read_sql("profiles/parts"), params={"parts": count, "stride": stride, **WEIGHTS})
        bounds = [first for (first,) in rows.fetchall()][1:]
    return [Part(number, *ends) for number, ends in enumerate(zip(["", *bounds], [*bounds, None], strict=True))]
