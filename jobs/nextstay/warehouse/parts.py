"""Dividing the members into ranges of ids, each the work of one task.

The ingest sorts the rows by member, so a task finds its own by the row groups' statistics, without a shuffle.
"""

import pyarrow as pa

from nextstay.resources import read_sql
from nextstay.warehouse.tables import Part, Tables

# What a row of each table costs a task, and what one task may have: some 100,000 members with their rows.
WEIGHTS = {"members": 5, "bookings": 1, "searches": 1}
WEIGHT_PER_PART = 1_200_000
SAMPLED_WEIGHT_PER_PART = 50_000


def divide_members(tables: Tables) -> pa.Table:
    """The rows of ``member_parts``. They follow from the input's rows alone, not from the machine or the files, because
    sums in floating point depend on which members share a block."""
    total = sum(weight * tables.rows(table) for table, weight in WEIGHTS.items())
    count = 2 * (1 + total // (2 * WEIGHT_PER_PART))
    stride = 1 + total // (count * SAMPLED_WEIGHT_PER_PART)
    with tables.connect() as connection:
        rows = connection.sql(read_sql("profiles/parts"), params={"parts": count, "stride": stride, **WEIGHTS})
        return rows.to_arrow_table().slice(1).rename_columns(["member_id"])


def member_parts(tables: Tables, pieces: int = 1) -> list[Part]:
    """Ranges that hold every id between them. With ``pieces``, there are that many times as many."""
    bounds = sorted(tables.arrow("member_parts")["member_id"].to_pylist())
    if pieces > 1:
        with tables.connect() as connection:
            query = "SELECT unnest(quantile_disc(member_id, $shares::DOUBLE[])) FROM members"
            count = pieces * (len(bounds) + 1)
            rows = connection.execute(query, {"shares": [number / count for number in range(1, count)]}).fetchall()
        bounds = sorted({first for (first,) in rows})
    return [Part(number, *ends) for number, ends in enumerate(zip(["", *bounds], [*bounds, None], strict=True))]
