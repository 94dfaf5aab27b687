"""What follows from the steps' declarations, on small graphs of toy steps and on the night's own."""

import threading
from dataclasses import replace
from datetime import timedelta

import pyarrow as pa
import pytest

from nextstay.contracts import contracts
from nextstay.errors import NextstayError
from nextstay.night import runner, versions
from nextstay.night.graph import Graph, Step
from nextstay.night.runner import run_steps, run_task
from nextstay.night.start import start_run
from nextstay.operations.status import describe
from nextstay.operations.update.steps import steps_to_rerun
from nextstay.settings import Settings
from nextstay.steps.graph import NIGHT
from nextstay.warehouse.store import Warehouse
from tests.support.warehouses import AS_OF

TOY = Graph(
    [
        Step("ingest", "tests.support.toy_steps:read_hotels", writes=("hotels",), given=("inputs",)),
        Step(
            "names",
            "tests.support.toy_steps:list_names",
            reads=("hotels",),
            writes=("artists",),
            settings=("seed",),
            on_failure="last good",
            numbers_hotels=True,
        ),
        Step("last", "tests.support.toy_steps:do_nothing", reads=("artists",), given=("as_of",)),
    ]
)


class Site:
    def __init__(self, folder):
        self.input, self.warehouse = folder / "input", Warehouse.create(folder / "warehouse")
        self.input.mkdir()
        (self.input / "bookings.csv").touch()
        self.put("a b")

    def put(self, hotels):
        (self.input / "hotels.csv").write_text(hotels)

    def start(self, day=0, **settings):
        return start_run(self.warehouse, self.input, AS_OF + timedelta(day), Settings(**settings))

    def night(self, day=0, graph=TOY, **settings):
        run = self.start(day, **settings)
        run_steps(self.warehouse, run, Settings(**settings), graph)
        self.warehouse.publish(run, keep_runs=2)
        return run

    def names(self, run):
        return self.warehouse.tables(run).arrow("artists")["name"].to_pylist()


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def reused(run):
    return sorted(name for name, step in run.steps.items() if step.is_reused)


def crash(job):
    raise ZeroDivisionError("no luck")


BROKEN = TOY.with_changes("names", function=crash)


def test_every_stored_table_has_one_writer_and_a_schema():
    written = {table for step in NIGHT for table in step.writes}
    assert {name for name, table in contracts().items() if table.kind == "working"} <= written <= set(contracts())
    with pytest.raises(ValueError, match="reads hotels, which no earlier step writes"):
        Graph([Step("early", "", reads=("hotels",))])
    with pytest.raises(ValueError, match="Both a and b write hotels"):
        Graph([Step(name, "", writes=("hotels",)) for name in "ab"])


def test_an_update_reruns_the_steps_that_make_each_member_s_lists():
    assert [step.name for step in steps_to_rerun(NIGHT)] == ["score", "packages", "destinations", "values"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda job: job.tables.arrow("hotels"), "hotels is not at hand"),
        (lambda job: job.tables.connect().sql("FROM hotels").fetchall(), "hotels does not exist"),
        (lambda job: job.previous.rows("artists"), "artists is not at hand"),
        (lambda job: job.settings.seed, "no attribute 'seed'"),
        (lambda job: job.given.inputs, "no attribute 'inputs'"),
        (lambda job: job.write("artists", pa.table({"name": ["x"]})), "does not say that the step last writes"),
    ],
)
def test_step_cannot_use_what_it_does_not_declare(site, function, message):
    with pytest.raises(NextstayError, match=message):
        site.night(graph=TOY.with_changes("last", function=function))


def test_step_is_reused_from_an_earlier_night_until_its_own_input_settings_or_code_change(site, monkeypatch):
    assert reused(site.night(0)) == []
    assert reused(site.night(0, list_length=5)) == ["ingest", "last", "names"]
    assert reused(site.night(1)) == ["names"]
    site.put("b  a")  # Another file with the same rows.
    assert reused(site.night(2)) == ["names"]
    assert reused(site.night(2, seed=1)) == ["ingest"]
    site.put("a c")
    assert reused(run := site.night(4, seed=1)) == []
    assert site.names(run) == ["a1", "c1"]
    for day in (5, 6, 7):  # The night that made the files expires, and they stay.
        assert site.names(site.night(day, seed=1)) == ["a1", "c1"]
    monkeypatch.setattr(runner, "step_code_version", lambda *_: "another")
    assert reused(site.night(8, seed=1)) == []


def test_step_s_code_is_what_it_imports_with_its_sql(monkeypatch):
    monkeypatch.setattr(versions, "_digest", lambda paths: " ".join(map(str, paths)))
    files = versions.step_code_version.__wrapped__(("nextstay.steps.topics",), ("reviews",))
    for name in ("methods/topics/lda.py", "sql/topics/texts.sql", "schemas/reviews.yaml"):
        assert name in files
    for name in ("campaigns/export.py", "ranking/learning.py", "sql/campaigns", "schemas/bookings.yaml"):
        assert name not in files


def test_branches_run_at_the_same_time(site):
    meeting = threading.Barrier(2, timeout=60)
    graph = Graph([Step(name, lambda job: meeting.wait()) for name in "ab"])
    assert sorted(site.night(graph=graph).steps) == ["a", "b"]


def test_steps_on_two_workers_lose_none_of_each_other_s_results(site):
    graph, run = Graph([Step(name, id) for name in "ab"]), site.start()
    for name, own_copy in [(name, site.warehouse.run(run.run_id)) for name in "ab"]:
        run_task(site.warehouse, own_copy, Settings(), graph, [name])
    assert sorted(site.warehouse.run(run.run_id).steps) == ["a", "b"]


def test_failure_of_a_required_step_stops_the_others_and_is_the_one_reported(site):
    def waiting(job):
        assert job.is_abandoned.wait(60)
        job.map(id, [1])

    graph = Graph([Step("drift", waiting, on_failure="empty"), Step("score", crash)])
    with pytest.raises(NextstayError, match="The step score failed: no luck"):
        site.night(graph=graph)
    assert site.warehouse.runs()[0].steps == {}
    assert "FAILED at score" in list(describe(site.warehouse))[-1]


def test_optional_step_falls_back_on_its_last_good_tables_while_they_fit(site):
    assert site.names(site.night(0, BROKEN)) == []
    site.night(1)
    for day in (2, 3, 4):
        run = site.night(day, BROKEN)
        assert site.names(run) == ["a0", "b0"]
        assert str(run.fallbacks[0]).startswith("The step names failed, so this run uses what it gave on 2026-06-02.")
    site.put("a a2 b")
    run = site.night(5, BROKEN)
    assert site.names(run) == [] and "goes without it" in str(run.fallbacks[0])
    assert site.names(run := site.night(6)) == ["a0", "a20", "b0"] and not run.fallbacks


def test_optional_step_whose_table_breaks_its_schema_falls_back_too(site):
    site.night(0)
    graph = TOY.with_changes("names", function=lambda job: job.write("artists", pa.table({"name": pa.nulls(1)})))
    run = site.night(1, graph)
    assert site.names(run) == ["a0", "b0"] and '"name is present" failed' in run.fallbacks[0].reason


@pytest.mark.parametrize(("error", "reason"), [(ZeroDivisionError("no luck"), "no luck"), (SystemExit(), "killed")])
def test_scheduler_sees_an_optional_step_fail_and_the_next_step_settles_it(site, error, reason):
    def fail(job):
        raise error

    site.night(0)
    graph, run = TOY.with_changes("names", function=fail), site.start(1)
    with pytest.raises((NextstayError, SystemExit)):
        run_task(site.warehouse, run, Settings(), graph, ["names"])
    run = site.warehouse.run(run.run_id)
    run_task(site.warehouse, run, Settings(), graph, ["last"])
    assert site.names(run) == ["a0", "b0"] and reason in run.fallbacks[0].reason


def test_task_finishes_the_steps_that_do_not_need_a_failed_one(site):
    graph = Graph(
        [*BROKEN.up_to("last").with_changes("last", on_failure="empty"), Step("other", id, on_failure="empty")]
    )
    run = site.start()
    with pytest.raises(NextstayError, match="The step names failed"):
        run_task(site.warehouse, run, Settings(), graph, ["names", "last", "other"])
    assert sorted(site.warehouse.run(run.run_id).steps) == ["ingest", "other"]


def test_only_the_step_that_kills_its_task_twice_falls_back(site):
    meeting, tries = threading.Barrier(2, timeout=60), []

    def dying(job):
        tries.append(job.step.name)
        if len(tries) <= 2:
            meeting.wait()
            raise SystemExit
        if job.step.name == "killer":
            raise SystemExit

    graph = Graph([Step(name, dying, on_failure="empty") for name in ("killer", "bystander")])
    run_id = site.start().run_id
    for _ in range(2):
        with pytest.raises(SystemExit):
            run_task(site.warehouse, site.warehouse.run(run_id), Settings(), graph, graph.names)
    runner.settle_optional_steps(site.warehouse, run := site.warehouse.run(run_id), Settings(), graph)
    assert tries[2:] == ["killer", "bystander"] and [fallback.name for fallback in run.fallbacks] == ["killer"]


def test_night_s_tasks_come_after_what_they_need_and_never_mix_optional_steps_with_required_ones():
    done = set()
    for names in NIGHT.tasks.values():
        assert NIGHT.before(names) <= done and len({NIGHT[name].is_optional for name in names}) == 1
        done |= set(names)
    assert list(NIGHT.tasks) == ["ingest", "context", "models", "score", "insights", "audit"]
    assert done == set(NIGHT.names)


def test_previous_night_is_pinned_and_outlives_retention(site):
    site.night(0)
    run = site.start(1)
    site.put("x y")
    for day in (1, 2, 3):
        site.night(day)
    seen = []
    looking = replace(
        TOY["last"], reads_previous=("artists",), function=lambda job: seen.append(job.previous.arrow("artists"))
    )
    run_steps(site.warehouse, run, Settings(), Graph([TOY["ingest"], TOY["names"], looking]))
    assert seen[0]["name"].to_pylist() == ["a0", "b0"]


@pytest.mark.parametrize("is_during_the_step", [False, True])
def test_deploy_in_the_middle_of_a_run_stops_it(site, monkeypatch, is_during_the_step):
    def deploy(job=None):
        monkeypatch.setattr(runner, "code_version", lambda: "9.9")

    run = site.start()
    run_task(site.warehouse, run, Settings(), TOY, ["ingest"])
    if not is_during_the_step:
        deploy()
    with pytest.raises(NextstayError, match=r"9\.9 is installed now"):
        run_steps(site.warehouse, run, Settings(), TOY.with_changes("names", function=deploy))
    assert list(site.warehouse.run(run.run_id).steps) == ["ingest"]
