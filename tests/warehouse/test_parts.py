"""Ranges of member ids, and that a night's tables do not depend on how many there are."""

from dataclasses import replace

import pytest

from nextstay.errors import NextstayError
from nextstay.night import checks
from nextstay.night.runner import run_steps
from nextstay.steps.graph import NIGHT
from nextstay.warehouse import parts
from nextstay.warehouse.parts import divide_members, member_parts
from nextstay.warehouse.tables import Part


def divide(bench):
    bench.put("member_parts", divide_members(bench.tables).to_pylist())
    return member_parts(bench.tables)


def check(bench, table):
    job = bench.job("profiles")
    job.upstream = bench.tables
    checks.check_tables(job, [table])


@pytest.fixture(autouse=True)
def checks_run_in_parts(monkeypatch):
    monkeypatch.setattr(checks, "MIN_ROWS_FOR_TASKS", 0)


def ids_in(tables, table, part):
    with tables.connect(part) as connection:
        return [member for (member,) in connection.sql(f"SELECT member_id FROM {table}").fetchall()]


def test_parts_hold_each_row_once_and_share_the_work_even_if_strangers_searched(bench, monkeypatch):
    members = [f"{prefix}{number}" for prefix in ("m", "é", "M'") for number in range(100)]
    bench.put("members", [{"member_id": member} for member in members])
    bench.put("searches", [{"member_id": f"anonymous {number}"} for number in range(1500)])
    monkeypatch.setattr(parts, "WEIGHT_PER_PART", 400)

    found = divide(bench)

    own, searched = ([ids_in(bench.tables, table, part) for part in found] for table in ("members", "searches"))
    assert sorted(member for ids in own for member in ids) == sorted(members)
    assert sum(map(len, searched)) == 1500
    assert len(found) == 8 and max(5 * len(a) + len(b) for a, b in zip(own, searched, strict=True)) <= 400
    bench.put("members", [{"member_id": member} for member in reversed(members)])
    assert divide(bench) == found
    finer = member_parts(bench.tables, pieces=3)
    assert len(finer) == 24
    assert sorted(member for part in finer for member in ids_in(bench.tables, "members", part)) == sorted(members)


def test_no_rows_make_one_part(bench):
    assert divide(bench) == [Part()]


def test_many_parts_give_the_same_tables_even_if_one_has_no_member(night, tmp_path, monkeypatch):
    warehouse = night.copy(tmp_path).warehouse
    steps = ["clusters", "events", "profiles", "score", "packages", "destinations"]
    kept = {name: record for name, record in night.run.steps.items() if name not in steps}
    # Another erasure count makes other keys, so nothing is reused.
    run = night.run.model_copy(update={"run_id": "again", "published_at": None, "steps": kept, "erasure_count": 1})
    warehouse.save(run)
    first, last = member_parts(night.tables)
    cut = [replace(first, end="A"), replace(first, number=1, first="A"), replace(last, number=2)]
    for module in ("clusters", "profiles.step", "events.step"):
        monkeypatch.setattr(f"nextstay.steps.{module}.member_parts", lambda tables, pieces=1: cut)

    run_steps(warehouse, run, night.settings, NIGHT.strict())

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
def test_audit_adds_up_the_parts_and_misses_no_row_between_them(bench, member_ids, failure):
    bench.put("members", [{"member_id": member, "is_listed": True} for member in "az"])
    profile = {"cluster_id": 0, "segment": "inactive", "booking_count": 0}
    bench.put("member_profiles", [profile | {"member_id": member} for member in member_ids])
    assert len(divide(bench)) == 2
    with pytest.raises(NextstayError, match=failure):
        check(bench, "member_profiles")


def test_audit_fails_if_its_parts_leave_a_member_out(bench, monkeypatch):
    monkeypatch.setattr(checks, "member_parts", lambda _: [Part(0, "", "b"), Part(1, "n")])
    bench.put("members", [{"member_id": member, "is_listed": True} for member in "amz"])
    with pytest.raises(NextstayError, match='"each row is checked once" failed for 1 rows'):
        check(bench, "members")
