"""Faults that no single row shows."""

from datetime import timedelta

import pytest

from nextstay.errors import NextstayError
from nextstay.steps.audit.inputs import audit_input
from nextstay.steps.ingest.step import ingest
from tests.support.warehouses import AS_OF, Bench

HOTELS = "hotel_id\nh1\nh2\n"


def bookings(rows):
    return "booking_id,member_id,hotel_id,booked_at,status,cancelled_at,updated_at\n" + "\n".join(rows)


def stays(count, status="booked"):
    return [f"{number},m{number},h1,2026-05-31,{status},," for number in range(count)]


def test_shrunken_cancelled_or_missing_input_stops_the_next_night(ingested):
    first = ingested({"hotels.csv": HOTELS, "bookings.csv": bookings(stays(10)), "members.csv": "member_id\nm1\n"})
    first.publish()

    def next_night(name, rows, without=None):
        bench = Bench(first.warehouse.root, AS_OF + timedelta(1), name)
        path = first.warehouse.root.parent / "input" / "bookings.csv"
        path.write_text(bookings(rows))
        bench.run.inputs = {table: paths for table, paths in first.run.inputs.items() if table != without}
        bench.step("ingest", ingest)
        bench.step("audit_input", audit_input)

    with pytest.raises(NextstayError, match="bookings has 5 usable rows, and had 10"):
        next_night("half", stays(5))
    with pytest.raises(NextstayError, match="bookings has 2 stays, and had 10"):
        next_night("cancelled", stays(2) + stays(10, "cancelled")[2:])
    with pytest.raises(NextstayError, match="members has 0 usable rows, and had 1"):
        next_night("no members", stays(10), without="members")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (stays(3, "cancelled"), "Every booking is cancelled"),
        (
            [*stays(3), "1,m9,h2,2026-05-30,booked,,2026-05-31"],
            "id_of_another_booking.* put the hotel id in front",
        ),
    ],
)
def test_bookings_that_would_give_wrong_lists_stop_the_run(ingested, rows, message):
    with pytest.raises(NextstayError, match=message):
        ingested({"hotels.csv": HOTELS, "bookings.csv": bookings(rows)})


def test_undated_cancellation_wins_and_1970_means_never(ingested):
    rows = [
        "1,m1,h1,2026-05-30,booked,,2026-05-31",
        "1,m1,h1,2026-05-30,cancelled,,",
        "2,m1,h2,2026-05-30,,1970-01-01,",
    ]
    bench = ingested({"hotels.csv": HOTELS, "bookings.csv": bookings(rows)})
    assert bench.rows("bookings", "booking_id", "is_cancelled") == [("1", True), ("2", False)]
