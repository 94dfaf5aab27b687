"""Which accounts are flagged, and what follows for the steps and the lists."""

import random
from collections import Counter
from datetime import datetime, time, timedelta

import pyarrow as pa

from nextstay.operations.forget import forget
from nextstay.steps.graph import NIGHT
from nextstay.steps.ingest import accounts
from tests.support.warehouses import AS_OF

HOTELS = "hotel_id\n" + "".join(f"h{n}\n" for n in range(20))


def booking(member, day, hotel=0, nights=1, hour=9, **more):
    """Made ``day`` days before the last one, for that night."""
    start = AS_OF - timedelta(day + 1)
    stay = {"check_in": start, "check_out": start + timedelta(nights)} if nights else {}
    empty = dict.fromkeys(("check_in", "check_out", "status"))
    booked_at = datetime.combine(start, time(hour))
    return empty | {"member_id": member, "hotel_id": f"h{hotel % 20}", "booked_at": booked_at, **stay, **more}


def files(rows):
    numbered = [row | {"booking_id": str(number)} for number, row in enumerate(rows)]
    return {"bookings.parquet": pa.Table.from_pylist(numbered), "hotels.csv": HOTELS}


PEOPLE = [
    *(booking("daily", day, day) for day in range(1100)),
    *(booking("daily with six rooms", day, day) for day in range(400) for _ in range(6)),
    *(booking("wedding", 5, nights=3) for _ in range(120)),
    *(booking("plans a year at once", 3, day, nights=0) for day in range(200)),
    *(booking("undecided", day, n, status="cancelled" if n else None) for day in range(150) for n in range(12)),
    *(booking("wrong year", day * 7, day, nights=3650) for day in range(60)),
]
AGENCY = [booking("agency", day, day + n, nights=3) for day in range(40) for n in range(2)]


def test_only_what_one_traveller_cannot_do_is_flagged(ingested):
    undated = [booking("undated agency", day, n, nights=0) for day in range(300) for n in range(5)]
    walk_in = [booking("walk-in", day) for day in range(100) for _ in range(10)]
    bench = ingested(files([*PEOPLE, *AGENCY, *undated, *walk_in]))
    assert bench.rows("flagged_accounts", "member_id", "reason", "booking_count") == [
        ("agency", "overlapping_stays", 80),
        ("undated agency", "booking_rate", 1500),
        ("walk-in", "booking_rate", 1000),
    ]
    assert any("'agency' (5 or more different stays at once on 38 nights)" in each for each in bench.record.warnings)


def test_crowded_nights_agree_with_counting_each_night(bench):
    draw = random.Random(0).randrange
    rows = [
        booking(f"m{n}", draw(60), draw(4), draw(6), is_cancelled=False) for n in range(8) for _ in range(50 + 9 * n)
    ]
    bench.put("bookings", rows)
    nights = {
        (row["member_id"], row["check_in"] + timedelta(night), row["hotel_id"], row["check_in"])
        for row in rows
        if row["check_in"]
        for night in range((row["check_out"] - row["check_in"]).days)
    }
    expected = Counter(member for (member, _), count in Counter(each[:2] for each in nights).items() if count >= 5)
    measured = accounts._measure(bench.tables.only(["bookings"]), bench.tables.records["bookings"].files[0])
    assert expected.total() > 30
    assert Counter({row["member_id"]: row["crowded_nights"] for row in measured.to_pylist()}) == expected


def test_settings_add_and_overrule_and_an_erasure_leaves_no_trace(ingested):
    settings = {"people": ["agency"], "not_people": [7, "nobody"]}
    bench = ingested(files([*AGENCY, booking("7", 0)]), **settings)
    assert bench.rows("flagged_accounts", "member_id", "reason") == [("7", "setting")]
    assert any("1 id(s) in inputs.not_people match no member" in each for each in bench.record.warnings)

    bench.run.settings["inputs"] |= {"not_people": ["7"]}
    bench.publish()
    forget(bench.warehouse, ["7"])
    run = bench.warehouse.live_run()
    assert not bench.warehouse.tables(run).of_people().left_out
    assert run.settings["inputs"]["not_people"] == []
    assert "'7'" not in str(run.all_warnings)


def test_no_step_but_the_audit_of_inputs_sees_what_a_flagged_account_did(bench):
    for table in ("bookings", "searches"):
        bench.put(table, [{"member_id": "O'Hare Travel"}, {"member_id": "ann"}])
    bench.put("flagged_accounts", [{"member_id": "O'Hare Travel"}])
    # The steps that read searches without members only ask whether there are any.
    steps = [step for step in NIGHT if "bookings" in step.reads or {"searches", "members"} <= {*step.reads}]
    for step in (step for step in steps if step.name != "audit_input"):
        tables = bench.job(step.name).tables
        for table in {"bookings", "searches"} & {*step.reads}:
            with tables.only([table]).connect() as connection:
                assert connection.sql(f"SELECT member_id FROM {table}").fetchall() == [("ann",)], step.name
            assert tables.arrow(table)["member_id"].to_pylist() == ["ann"]
