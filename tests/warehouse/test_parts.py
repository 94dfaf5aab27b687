"""Ranges of member ids, and that a night's tables do not depend on how many there are."""

from dataclasses import replace

import pytest

from nextstay.errors import NextstayError
from nextstay.night.runner import run_steps
from nextstay.steps.audit import audit
from nextstay.warehouse import parts
from nextstay.warehouse.parts import member_parts
from nextstay.warehouse.tables import Part


def ids_in(tables, table, part):
    with tables.connect(part) as connection:
        return [member for (member,) in connection.sql(f"SELECT member_id FROM {table}").fetchall()]


def test_parts_hold_each_row_once_and_share_the_work_even_if_strangers_searched(bench, monkeypatch):
    members = [f"{prefix}{number}" for prefix in ("m", "é", "M'") for number in range(100)]
    bench.put("members", [{"member_id": member} for member in members])
    bench.put("searches", [{"member_id": f"anonymous {number}"} for number in range(1500)])
    monkeypatch.setattr(parts, "WEIGHT_PER_PART", 400)

    found = member_parts(bench.tables)

    own, searched = ([ids_in(bench.tables, table, part) for part in found] for table in ("members", "searches"))
    assert sorted(member for ids in own for member in ids) == sorted(members)
    assert sum(map(len, searched)) == 1500
    assert len(found) == 8 and max(5 * len(a) + len(b) for a, b in zip(own, searched, strict=True)) <= 400
    bench.put("members", [{"member_id": member} for member in reversed(members)])
    assert member_parts(bench.tables) == found


def test_no_rows_make_one_part(bench):
    assert member_parts(bench.tables) == [Part()]


def test_many_parts_give_the_same_tables_even_if_one_has_no_member(night, tmp_path, monkeypatch):
    warehouse = night.copy(tmp_path).warehouse
    steps = ["clusters", "events", "profiles", "score", "packages", "destinations"]
    kept = {name: record for name, record in night.run.steps.items() if name not in steps}
    run = night.run.model_copy(update={"run_id": "again", "fingerprint": "again", "steps": kept})
    first, last = member_parts(night.tables)
    cut = [replace(first, end="A"), replace(first, number=1, first="A"), replace(last, number=2)]
    for module in ("profiles.clusters", "profiles.members", "events.step"):
        monkeypatch.setattr(f"nextstay.{module}.member_parts", lambda tables, least=0: cut)

    run_steps(warehouse, run, night.settings, steps)

    assert len(run.tables["member_histories"].files) == 3
    for table in (table for step in steps for table in run.steps[step].tables):
        found, expected = (tables.arrow(table).to_pylist() for tables in (warehouse.tables(run), night.tables))
        assert sorted(map(str, found)) == sorted(map(str, expected)), table


@pytest.mark.parametrize(
    ("member_ids", "failure"),
    [
        (["a", "a", "z", "z"], '"key is unique" failed for 2 rows'),
        (["a", "z", "zz"], '"member_id is in members" failed for 1 rows'),
        (["a", None], '"member_id is present" failed for 1 rows'),
    ],
)
def test_audit_adds_up_the_parts_and_misses_no_row_between_them(bench, spark, member_ids, failure):
    bench.put("members", [{"member_id": member, "is_listed": True} for member in "az"])
    profile = {"cluster_id": 0, "segment": "inactive", "booking_count": 0}
    bench.put("member_profiles", [profile | {"member_id": member} for member in member_ids])
    assert len(member_parts(bench.tables)) == 2
    with pytest.raises(NextstayError, match=failure):
        bench.step("audit", lambda job: audit(job, ["member_profiles"]))


def test_audit_fails_if_its_parts_leave_a_member_out(bench, spark):
    bench.put("members", [{"member_id": member, "is_listed": True} for member in "amz"])
    with pytest.raises(NextstayError, match='"each row is checked once" failed for 1 rows'):
        bench.step("audit", lambda job: audit(job, ["members"], [Part(0, "", "b"), Part(1, "n")]))
