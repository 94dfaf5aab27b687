"""Overlays as every reader sees them, and updates beside nights in the store."""

from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from nextstay.contracts import contract
from nextstay.night.job import read_table
from nextstay.warehouse.manifest import StepRecord, Update
from nextstay.warehouse.overlays import overlaid
from tests.support.warehouses import AS_OF, Bench

TABLE = "recommendations"


def listed(**hotels):
    """Each member's hotels, as letters."""
    return [
        {"member_id": member, "rank": rank, "hotel_id": hotel}
        for member, letters in hotels.items()
        for rank, hotel in enumerate(letters, 1)
    ]


def publish_update(warehouse, run_id, built_on=None, table=TABLE, keep_runs=2, **hotels):
    live, folder = warehouse.run(built_on) if built_on else warehouse.live_run(), warehouse.area("updating")
    rows = pa.Table.from_pylist(listed(**hotels), contract(table).arrow_schema)
    record = overlaid(warehouse.tables(live), table, "member_id", pa.array(list(hotels)), rows, folder)
    tables = (live.steps["update"].tables if live.update else {}) | {table: record}
    update = Update(night_run_id=warehouse.live_night().run_id, until=datetime(2026, 6, 1, 12))
    steps = live.steps | {"update": StepRecord(tables=tables)}
    run = live.model_copy(update={"run_id": run_id, "update": update, "steps": steps})
    return warehouse.publish_update(run, folder, live.run_id, keep_runs)


def lists(rows):
    found = {}
    for row in rows.sort_by([("member_id", "ascending"), ("rank", "ascending")]).to_pylist():
        found[row["member_id"]] = found.get(row["member_id"], "") + row["hotel_id"]
    return found


@pytest.fixture
def warehouse(bench):
    bench.put(TABLE, listed(ann="ab", bob="cd", cy="ef", di="gh"))
    bench.publish()
    return bench.warehouse


def test_every_reader_sees_the_latest_rows_of_each_member(warehouse, spark):
    publish_update(warehouse, "noon", ann="xyz", bob="x", eve="z")
    publish_update(warehouse, "one", bob="yz", cy="")
    tables, expected = warehouse.tables(warehouse.live_run()), {"ann": "xyz", "bob": "yz", "di": "gh", "eve": "z"}
    assert lists(tables.arrow(TABLE)) == expected
    assert lists(tables.connect().sql(f"FROM {TABLE}").to_arrow_table()) == expected
    assert lists(read_table(spark, tables, TABLE).toArrow()) == expected
    assert tables.rows(TABLE) == 8
    assert sorted(tables.arrow(TABLE, ["hotel_id"], pc.field("rank") == 2)[0].to_pylist()) == ["h", "y", "z"]
    assert tables.connect().sql(f"FROM {TABLE}").columns == contract(TABLE).arrow_schema.names

    night = tables.as_trained(TABLE)
    assert (lists(night.arrow(TABLE)), night.rows(TABLE)) == ({"ann": "ab", "bob": "cd", "cy": "ef", "di": "gh"}, 8)


def test_many_updates_push_out_no_night_and_lose_no_file(warehouse):
    second = Bench(warehouse.root, AS_OF + timedelta(1), "second")
    second.publish()
    publish_update(warehouse, "u0", table="new_hotel_recommendations", ann="n")
    for number in range(1, 6):
        publish_update(warehouse, f"u{number}", bob=str(number))
    assert [run.run_id for run in warehouse.runs()] == ["first", "second", "u4", "u5"]
    assert [run.run_id for run in warehouse.published_runs()] == ["first", "second"]
    # The first update's manifest is gone, but later ones still list its files.
    assert sorted(path.name for path in (warehouse.root / "data").iterdir()) == ["first", "second", "u0", "u4", "u5"]
    assert lists(warehouse.tables(warehouse.live_run()).arrow("new_hotel_recommendations")) == {"ann": "n"}


def test_an_update_of_an_older_night_never_replaces_a_newer_one(warehouse):
    Bench(warehouse.root, AS_OF, "again").publish()
    assert not publish_update(warehouse, "late", built_on="first", ann="x")
    assert (warehouse.live_run_id(), [run.run_id for run in warehouse.runs()]) == ("again", ["first", "again"])


def test_the_next_night_follows_the_last_night_and_replaces_its_updates(warehouse):
    publish_update(warehouse, "noon", ann="x")
    tomorrow, seen = Bench(warehouse.root, AS_OF + timedelta(1), "tomorrow"), []
    tomorrow.step("audit", lambda job: seen.append(lists(job.previous.arrow(TABLE))["ann"]))
    tomorrow.publish()
    assert (seen, warehouse.live_run_id()) == (["ab"], "tomorrow")
