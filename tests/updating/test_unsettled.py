"""Which input rows an update sends through the ingest. None of this needs a JVM."""

from datetime import date, datetime

import pandas as pd
import pyarrow.parquet as pq
import pytest

from nextstay.operations.update.batch import find_unsettled
from nextstay.settings import Settings

STORED = [
    {"booking_id": f"B{n}", "member_id": f"M{n // 2}", "hotel_id": "H1", "booked_at": datetime(2026, 1, 12 + n, 9, 30)}
    | {"check_in": date(2026, 2, 1), "amount": 99.5, "is_cancelled": False}
    for n in range(4)
]
HEADER = "booking_id,member_id,hotel_id,booked_at,check_in,amount,cancelled_at"
LINES = [f"B{n},M{n // 2},H1,2026-01-{12 + n} 09:30:00,2026-02-01,99.50," for n in range(4)]


@pytest.fixture
def unsettled(bench, tmp_path):
    def find(lines, **settings):
        path = tmp_path / ("bookings.parquet" if isinstance(lines, pd.DataFrame) else "bookings.csv")
        lines.to_parquet(path) if isinstance(lines, pd.DataFrame) else path.write_text("\n".join(lines) + "\n")
        bench.put("bookings", STORED)
        bench.run.inputs = {"bookings": [str(path)]}
        settings = Settings(inputs={"tables": {"bookings": settings}})
        job = bench.job("ingest", settings)
        found = find_unsettled(job, bench.tables.connect(), "bookings")
        rows = [row for source in found.sources for row in pq.read_table(source.paths).to_pylist()]
        return sorted(row.get("booking_id") or row["member_id"] for row in rows), found.ragged_rows

    return find


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (LINES, []),
        (LINES[:1], []),
        ([line + "NULL" for line in LINES], []),
        ([*LINES, "B9,M0,H1,2026-06-01 09:00:00,,,"], ["B9"]),
        ([*LINES[:3], LINES[3] + "2026-06-01 09:00:00"], ["B3"]),
        ([*LINES[:3], LINES[3] + "1 June 2026"], ["B3"]),
        ([*LINES[:3], LINES[3].replace("99.50", "")], ["B3"]),
        ([*LINES, LINES[3].replace("M1", "M7")], ["B3", "B3"]),
    ],
    ids=["same", "fewer", "null word", "new", "cancelled", "in words", "emptied", "two rows of one booking"],
)
def test_only_bookings_with_a_row_that_differs_are_read_again(unsettled, lines, expected):
    assert unsettled([HEADER, *lines]) == (expected, 0)


def test_without_ids_all_rows_of_the_member_are_read_again(unsettled):
    lines = [line.partition(",")[2] for line in [HEADER, *LINES[:3], LINES[3] + "2026-06-01"]]
    assert unsettled(lines) == (["M1", "M1"], 0)


def test_a_european_export_in_local_time_stays_on_the_quick_path(unsettled):
    lines = [f"B{n};M{n // 2};H1;{12 + n}.01.2026 10:30;01.02.2026;99,50;" for n in range(4)]
    lines[0] += "01.06.2026 09:00"
    assert unsettled([HEADER.replace(",", ";"), *lines], time_zone="Europe/Paris") == (["B0"], 0)


def test_parquet_with_types_stays_on_the_quick_path(unsettled):
    rows = pd.DataFrame(STORED).drop(columns="is_cancelled")
    rows["booked_at"] = rows["booked_at"].dt.as_unit("us").dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    rows.loc[2, "amount"] = 120
    assert unsettled(rows) == (["B2"], 0)


def test_broken_rows_are_counted_and_no_address_is_copied(unsettled):
    assert unsettled([HEADER, *LINES, "B8,M1", "ann@example.org,M1,H1,2026-06-01,,,"]) == (["[email]"], 1)
