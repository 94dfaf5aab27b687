"""member_values and event_demand."""

from collections import Counter
from datetime import datetime, time, timedelta

import pytest

from nextstay.operations.update.update import update_live_run
from nextstay.settings import Settings
from nextstay.steps.values import learn_values, value_members
from tests.support.campaigns import Group, day, write_csv
from tests.support.warehouses import AS_OF


def test_lapsing_is_judged_by_a_member_s_own_pace_and_spend_by_periods_with_a_booking(tmp_path):
    group = Group(tmp_path, members=6)
    days_ago = {"m0": [], "m1": [400], "m2": [300], "m3": [140, 120, 100], "m4": [700, 400], "m5": [140, 120]}
    group.bookings = [
        {"member_id": member, "booked_at": datetime.combine(day(-ago), time()), "amount": 100}
        | {"hotel_id": "h0", "check_out": day(5) if member == "m5" else None}
        for member, days in days_ago.items()
        for ago in days
    ]
    group.tables["ranker"] = [{"models": ["most_popular"] * 4}]
    bench = group.publish().bench
    bench.put("member_histories", [row | {"key": 1, "is_listed": True} for row in bench.rows("member_histories")])
    bench.step("value_model", learn_values)
    bench.step("values", value_members)
    assert bench.rows("value_model") == [{"activity": None, "typical_spend": pytest.approx(900 / 6)}]
    assert [row["member_id"] for row in bench.rows("member_values") if row["is_lapsing"]] == ["m1", "m3"]
    assert set(bench.rows("member_values", "booking_chance", "expected_revenue")) == {(None, None)}


def test_chances_and_revenue_are_of_the_size_of_the_last_horizon_s(night):
    [expected] = night.query("SELECT sum(booking_chance), sum(expected_revenue) FROM member_values")
    lately = f"NOT is_cancelled AND booked_at >= '{day(-90)}'"
    [actual] = night.query(f"SELECT count(DISTINCT member_id), sum(amount) FROM bookings WHERE {lately}")
    assert expected == pytest.approx(actual, rel=0.3)
    assert not night.query("FROM recommendations JOIN member_values USING (member_id) WHERE score > booking_chance")


def test_chance_is_learnt_apart_when_the_run_has_no_ranker(night, bench):
    for table in ("member_histories", "hotels"):
        bench.put(table, night.tables.arrow(table).to_pylist())
    bench.put("ranker", [{"models": ["most_popular"] * 4}])
    bench.step("value_model", learn_values, Settings())
    bench.step("values", value_members)
    [(by_ranker,)] = night.query("SELECT sum(booking_chance) FROM member_values")
    assert sum(row["booking_chance"] for row in bench.rows("member_values")) == pytest.approx(by_ranker, rel=0.3)


@pytest.mark.parametrize("has_values", [True, False], ids=["this release", "an earlier one"])
def test_update_ends_the_lapse_of_a_member_who_books_and_leaves_the_others(night, tmp_path, has_values):
    site, query = night.copy(tmp_path), "FROM member_values ORDER BY member_id"
    if not has_values:
        run = site.run
        run.steps = {name: step for name, step in run.steps.items() if name not in ("uplift", "value_model", "values")}
        site.warehouse.save(run)
    before = next(row for row in night.query(query) if row[3])
    [(hotel,)] = night.query("SELECT min(hotel_id) FROM recommendations")
    row = {"booking_id": "new", "member_id": before[0], "hotel_id": hotel, "booked_at": f"{AS_OF} 09:00", "amount": 900}
    write_csv(tmp_path / "new" / "bookings.csv", [row])
    assert "Published" in update_live_run(site.warehouse, tmp_path / "new", datetime.combine(AS_OF, time(12)))
    if has_values:
        [after] = set(site.query(query)) - set(night.query(query))
        assert after[0] == before[0] and after[1] > before[1] and after[2] > before[2] and not after[3]


def test_event_demand_counts_each_interested_member_once_and_the_stays_of_that_night(night):
    rows = night.query("SELECT d.*, starts_at::DATE FROM event_demand d JOIN major_events USING (event_id)")
    fans = night.query("SELECT DISTINCT event_id, member_id FROM hotel_event_recommendations WHERE is_personal")
    by_event, stays = Counter(), Counter()
    coming = f"NOT is_cancelled AND check_out > '{AS_OF}'"
    for hotel, first, end in night.query(f"SELECT hotel_id, check_in, check_out FROM bookings WHERE {coming}"):
        stays.update((hotel, first + timedelta(n)) for n in range((end - first).days))
    for event, hotel, _, members, _, booked, night_of in rows:
        by_event[event] += members
        assert booked == stays[hotel, night_of] and night_of > AS_OF
    assert fans and +by_event == Counter(event for event, _ in fans)
    assert all(row[4] == by_event[row[0]] for row in rows)
