"""A whole night, and an update, with an agency among the members."""

import csv
import shutil
from datetime import datetime, time, timedelta

import pytest

from nextstay.analysts.report import write_report
from nextstay.operations.night import run_night
from nextstay.operations.update.update import update_live_run
from nextstay.warehouse.store import Warehouse
from tests.support.nights import Night
from tests.support.warehouses import AS_OF


def add_bookings(folder, rows):
    with (folder / "bookings.csv").open() as file:
        header = next(csv.reader(file))
    with (folder / "bookings.csv").open("a", newline="") as file:
        csv.DictWriter(file, header).writerows(rows)


@pytest.mark.slow
def test_agencys_bookings_change_nobodys_list(night, tmp_path):
    [(agency,)] = night.query(
        "SELECT min(member_id) FROM members ANTI JOIN bookings USING (member_id) ANTI JOIN searches USING (member_id)"
    )
    hotels = [
        hotel for (hotel,) in night.query("SELECT hotel_id FROM bookings GROUP BY 1 ORDER BY count(*), 1 LIMIT 9")
    ]
    folder = shutil.copytree(night.input, tmp_path / "input")
    days = [AS_OF - timedelta(1 + n % 200) for n in range(3000)]
    add_bookings(
        folder,
        (
            {"booking_id": f"A{n}", "member_id": agency, "hotel_id": hotels[n % 9], "booked_at": day}
            | {"check_in": day, "check_out": day + timedelta(2)}
            for n, day in enumerate(days)
        ),
    )
    skewed = Night(folder, Warehouse.create(tmp_path / "warehouse"))
    run = run_night(skewed.warehouse, folder, AS_OF, night.settings)
    assert skewed.query("SELECT member_id FROM flagged_accounts") == [(agency,)]
    assert "are not people" in write_report(skewed.warehouse, run).read_text(encoding="utf-8")
    for table in ("country_clusters", "limited_profiles", "member_histories", "hotel_shifts", "venue_neighbours"):
        assert skewed.query(f"FROM {table} ORDER BY ALL") == night.query(f"FROM {table} ORDER BY ALL"), table
    lists = "SELECT member_id, rank, hotel_id FROM recommendations ORDER BY ALL"
    assert skewed.query(lists) == night.query(lists)

    add_bookings(
        folder, [{"booking_id": "late", "member_id": agency, "hotel_id": hotels[0], "booked_at": f"{AS_OF} 09:00"}]
    )
    assert "1 bookings" in update_live_run(skewed.warehouse, folder, datetime.combine(AS_OF, time(10)))
    assert skewed.query(f"SELECT booking_count FROM member_profiles WHERE member_id = '{agency}'") == [(0,)]
