import os
import sys
import threading
import time
from datetime import UTC, date, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from nextstay.errors import NextstayError
from nextstay.steps.graph import NIGHT
from nextstay.warehouse.manifest import Fallback, Manifest, StepRecord
from nextstay.warehouse.store import Warehouse


@pytest.fixture
def night(dags):
    return dags["nextstay_nightly"].task_dict


@pytest.fixture
def warehouse():
    return Warehouse.create(os.environ["NEXTSTAY_WAREHOUSE"])


def stored_run(warehouse, run_id, day, is_published=False):
    fixed = {"code_version": "", "fingerprint": "", "input_dir": "", "inputs": {}, "settings": {}}
    run = Manifest(run_id=run_id, as_of=date(2031, 3, day), started_at=datetime.now(UTC), **fixed)
    warehouse.save(run)
    if is_published:
        warehouse.publish(run, keep_runs=7)
    return run


@pytest.mark.parametrize(
    ("run", "as_of"),
    [
        ({"run_type": "scheduled", "logical_date": "2031-03-08T03:00Z"}, "2031-03-08"),
        ({"run_type": "backfill", "logical_date": "2030-12-24T03:00Z"}, "2030-12-24"),
        ({"run_type": "manual", "logical_date": "2031-03-02T01:00+09:00"}, "2031-03-01"),
        ({"run_type": "manual"}, "2031-03-09"),
        ({"run_type": "manual", "logical_date": "2031-03-08T03:00Z", "as_of": "2031-02-01"}, "2031-02-01"),
        ({"run_type": "asset_triggered", "events": [{}]}, "2031-03-09"),
        ({"run_type": "asset_triggered", "events": [{"as_of": "2031-03-04"}, {"as_of": "2031-03-05"}]}, "2031-03-05"),
    ],
)
def test_every_kind_of_run_starts_with_one_as_of_date(night, context, launched, run, as_of):
    run_id = night["start"].execute(context(**run))
    assert launched()[0].arguments == [
        *["-m", "nextstay", "step", "start", "--run-id", run_id, "--as-of", as_of],
        *["--input", os.environ["NEXTSTAY_INPUT"], "--warehouse", os.environ["NEXTSTAY_WAREHOUSE"]],
    ]


def test_each_try_of_start_makes_a_new_run(night, context, launched):
    assert night["start"].execute(context()) != night["start"].execute(context())


def test_backfill_waits_for_an_earlier_night_and_the_regular_night_does_not(night, context, launched):
    from airflow.sdk.exceptions import AirflowRescheduleException

    earlier = SimpleNamespace(run_id="earlier")
    with pytest.raises(AirflowRescheduleException):
        night["start"].execute(context("backfill", earlier_run=earlier))
    assert launched() == []
    night["start"].execute(context("scheduled", earlier_run=earlier))
    assert len(launched()) == 1


def test_backfill_leaves_half_of_the_memory_to_the_regular_night(night, context, launched, warehouse, monkeypatch):
    from nextstay.memory import budget_gb

    run = stored_run(warehouse, "r", 8)
    run.steps = {name: StepRecord() for name in NIGHT.names}
    warehouse.save(run)
    for run_type, step in (("scheduled", "context"), ("backfill", "context")):
        night[step].execute(context(run_type, run_id="r"))
    assert [call.environment["NEXTSTAY_TASKS_AT_ONCE"] for call in launched()] == ["1", "2"]
    whole = budget_gb()
    monkeypatch.setenv("NEXTSTAY_TASKS_AT_ONCE", "2")
    assert budget_gb() == whole / 2


def test_step_goes_through_spark_submit_only_when_a_master_is_set(night, context, launched, warehouse, monkeypatch):
    stored_run(warehouse, "r", 8)
    config = warehouse.root.with_name("settings.toml")
    monkeypatch.setenv("NEXTSTAY_CONFIG", str(config))
    monkeypatch.setenv("SPARK_CONF_DIR", str(config.parent))
    config.with_name("spark-defaults.conf").write_text("spark.authenticate true")
    for master in ("", "yarn"):
        config.write_text(f"[spark]\nmaster = '{master}'\nconf = {{'spark.secret' = 'a\\b'}}")
        night["ingest"].execute(context(run_id="r"))

    embedded, submitted = launched()
    step = ["step", "ingest", "--run-id", "r", "--warehouse", str(warehouse.root), "--config", str(config)]
    assert embedded.arguments == ["-m", "nextstay", *step]
    assert submitted.arguments[:2] + submitted.arguments[-8:] == ["--master", "yarn", *step]
    assert submitted.arguments[-9].endswith("nextstay/__main__.py") and submitted.safe_path
    assert submitted.files == ["spark.authenticate true\n\nspark.log.level=WARN\nspark.secret=a\\\\b\n"]


@pytest.mark.parametrize(
    ("run_id", "run_type", "as_of", "is_backfill", "is_live"),
    [("new", "scheduled", "2031-03-08", False, True), ("old", "backfill", "2031-03-01", True, False)],
)
def test_cleared_tasks_leave_a_published_run_alone_and_tell_of_it(
    night, context, launched, warehouse, run_id, run_type, as_of, is_backfill, is_live
):
    from nextstay.scheduling.night import PUBLISHED

    stored_run(warehouse, "new", 8, is_published=True)
    stored_run(warehouse, "old", 1, is_published=True)
    rerun = context(run_type, run_id=run_id)
    night["ingest"].execute(rerun)
    night["publish"].execute(rerun)

    assert launched() == []
    told = rerun["outlet_events"][PUBLISHED].extra
    assert told == {"run_id": run_id, "as_of": as_of, "is_backfill": is_backfill, "is_live": is_live}


def test_publish_that_died_before_switching_the_pointer_is_done_again(night, context, launched, warehouse):
    stored_run(warehouse, "old", 7, is_published=True)
    warehouse.save(stored_run(warehouse, "new", 8).model_copy(update={"published_at": datetime.now(UTC)}))
    night["publish"].execute(context(run_id="new"))
    assert launched()[0].arguments[2:6] == ["step", "publish", "--run-id", "new"]


def test_tasks_go_on_after_an_optional_step_has_failed_but_not_after_a_required_one(
    night, context, launched, warehouse, monkeypatch
):
    from airflow.sdk.exceptions import AirflowSkipException

    from nextstay.scheduling import policy

    alerts = []
    monkeypatch.setattr(policy.log, "error", alerts.append)
    run = stored_run(warehouse, "r", 8)
    with pytest.raises(AirflowSkipException, match="ingest has not passed"):
        night["models"].execute(context(run_id="r"))
    with pytest.raises(policy.AlreadyAlerted, match="Nothing was published") as failure:
        night["publish"].execute(context(run_id="r"))
    policy.alert_failure({"exception": failure.value})
    assert launched() == alerts == []

    run.steps = {step.name: StepRecord() for step in NIGHT if not step.is_optional}
    run.steps["ingest"].fallbacks = [Fallback(kind="input", name="checkins", reason="", tables=[], as_of=None)]
    warehouse.save(run)
    night["models"].execute(context(run_id="r"))
    monkeypatch.setattr(Warehouse, "live_night", lambda self: run)  # The recorder publishes nothing.
    night["publish"].execute(context(run_id="r"))
    assert [call.arguments[3] for call in launched()] == ["models", "publish"]
    assert alerts == ["Run r was published although the input checkins failed. `nextstay status` says why."]


def test_campaigns_are_exported_only_after_a_live_night_or_by_hand(dags, context, launched, monkeypatch):
    from airflow.sdk.exceptions import AirflowSkipException

    [export] = dags["nextstay_campaigns"].tasks
    live = {"is_live": True, "is_backfill": False}
    with pytest.raises(AirflowSkipException, match="not set"):
        export.execute(context("asset_triggered", events=[live]))
    monkeypatch.setenv("NEXTSTAY_CAMPAIGNS", "/campaigns")
    monkeypatch.setenv("NEXTSTAY_OUTBOX", "/outbox")
    for night in (live | {"is_live": False}, live | {"is_backfill": True}, {}):
        with pytest.raises(AirflowSkipException, match="exports nothing"):
            export.execute(context("asset_triggered", events=[night]))

    export.execute(context("asset_triggered", events=[live]))
    export.execute(context("manual"))
    assert [call.arguments[2:7] for call in launched()] == [
        ["campaign", "export-due", "/campaigns", "--out", "/outbox"]
    ] * 2


@pytest.mark.parametrize(("path", "remedy"), [("", "Set NEXTSTAY_WAREHOUSE"), ("here", "absolute path")])
def test_unusable_variable_fails_without_retries(night, context, monkeypatch, path, remedy):
    from airflow.sdk.exceptions import AirflowFailException

    monkeypatch.setenv("NEXTSTAY_WAREHOUSE", path)
    with pytest.raises(AirflowFailException, match=remedy):
        night["start"].execute(context())


def test_crawl_with_no_source_succeeds_and_a_failing_command_gives_its_cause(dags, context, monkeypatch):
    [crawl] = dags["nextstay_crawl_events"].tasks
    crawl.execute(context())
    monkeypatch.setenv("NEXTSTAY_CONFIG", "/no/such/settings.toml")
    with pytest.raises(NextstayError, match=r"exited with 1: Error: Cannot read /no/such/settings\.toml"):
        crawl.execute(context())


def test_time_out_stops_the_command_and_its_children(dags, context, launched, tmp_path):
    [tune] = dags["nextstay_tuning"].tasks
    started = tmp_path / "started"
    Path(sys.executable).write_text(f"#!/bin/sh\nsleep 60 &\ntouch '{started}'\nwait\n")

    def stop():
        while not started.exists():
            time.sleep(0.01)
        tune.on_kill()

    threading.Thread(target=stop, daemon=True).start()
    before = time.monotonic()
    with pytest.raises(NextstayError, match="exited with -15"):
        tune.execute(context())
    # The task reads its command's output to the end, which a child that lived on would hold open.
    assert time.monotonic() - before < 30


def test_hourly_update_gets_the_input_and_no_settings_file(dags, context, launched, monkeypatch):
    monkeypatch.setenv("NEXTSTAY_CONFIG", "/etc/nextstay.toml")
    dags["nextstay_updates"].task_dict["update"].execute(context())
    paths = ["--warehouse", os.environ["NEXTSTAY_WAREHOUSE"], "--input", os.environ["NEXTSTAY_INPUT"]]
    assert launched()[0].arguments == ["-m", "nextstay", "update", *paths]
