import asyncio
import json
import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace

from nextstay.resources import DAGS
from nextstay.steps.graph import NIGHT


def test_airflow_finds_one_dag_in_every_file(dags):
    files = sorted(file.name for file in DAGS.glob("*.py"))
    assert sorted(dag.fileloc.rpartition("/")[2] for dag in dags.values()) == files
    assert "nextstay_nightly" in dags


def test_every_dag_tells_the_person_on_call_what_to_do_and_cannot_hang_unnoticed(dags):
    from airflow.sdk import AsyncCallback

    from nextstay.scheduling.policy import alert_failure

    for dag in dags.values():
        assert "fails" in dag.doc_md and "rerun" in dag.doc_md, dag
        assert not isinstance(dag.schedule, str | timedelta | list), dag
        assert dag.deadline and not dag.catchup and dag.max_active_runs == 1, dag
        # Any other kind goes to the executor, and ends the scheduler if that executor takes only tasks.
        assert all(type(deadline.callback) is AsyncCallback for deadline in dag.deadline), dag
        for task in dag.tasks:
            is_reported_by_publish = hasattr(task, "steps") and NIGHT[task.steps[0]].is_optional
            assert task.retries and task.execution_timeout, task
            assert (alert_failure in task.on_failure_callback) != is_reported_by_publish, task


def test_parsing_the_dags_imports_nothing_heavy():
    check = """
import runpy, sys
from airflow.sdk import DAG, BaseOperator
from nextstay.resources import DAGS
airflows = set(sys.modules)
for file in DAGS.glob("*.py"):
    runpy.run_path(str(file))
heavy = {"pyspark", "pyarrow", "pydantic", "duckdb", "numpy", "pandas", "typer", "nextstay.settings"}
assert not (found := heavy & (set(sys.modules) - airflows)), found
"""
    subprocess.run([sys.executable, "-c", check], check=True)


def test_night_s_tasks_take_turns_and_go_on_after_an_optional_one(dags):
    tasks = dags["nextstay_nightly"].task_dict
    order = ["start", *NIGHT.tasks, "publish", "deliver"]
    assert [tasks[name].upstream_task_ids for name in order[1:]] == [{name} for name in order[:-1]]
    assert (tasks["context"].trigger_rule, tasks["models"].trigger_rule) == ("all_success", "all_done")


def test_several_updates_of_an_asset_give_one_run(dags):
    assert dags["nextstay_nightly"].timetable.batch_asset_events
    assert dags["nextstay_campaigns"].timetable.batch_asset_events


def test_night_declares_its_tables_as_assets_and_delivers_after_it_publishes(dags):
    tasks = dags["nextstay_nightly"].task_dict
    assert {"nextstay_input", "nextstay_input.bookings"} <= {asset.name for asset in tasks["start"].inlets}
    published = {asset.name for asset in tasks["publish"].outlets}
    assert "nextstay_published.recommendations" in published and "nextstay_published.models" not in published
    assert tasks["deliver"].upstream_task_ids == {"publish"}


def test_failure_and_lateness_reach_the_configured_notifier(monkeypatch):
    from airflow.providers.smtp.notifications.smtp import SmtpNotifier

    from nextstay.scheduling.policy import alert_failure, alert_lateness

    sent = []
    monkeypatch.setattr(SmtpNotifier, "notify", lambda self, context: sent.append((self.to, self.subject)))
    failure = {"ti": SimpleNamespace(dag_id="night", task_id="audit", run_id="{{ 1 + 1 }}")}
    alert_failure(failure)
    assert sent == []

    monkeypatch.setenv("NEXTSTAY_NOTIFIER", "airflow.providers.smtp.notifications.smtp.SmtpNotifier")
    monkeypatch.setenv("NEXTSTAY_NOTIFIER_ARGS", json.dumps({"to": "oncall@example.com", "subject": "{{ alert }}"}))
    alert_failure(failure)
    run = {"dag_id": "night", "dag_run_id": "r2", "state": "running", "run_type": "scheduled"}
    for change in ({}, {"state": "failed"}, {"state": "queued", "run_type": "backfill"}):
        asyncio.run(alert_lateness({"dag_run": run | change}))
    assert sent == [
        ("oncall@example.com", "night: the task audit failed in the run {{ 1 + 1 }}. See its log."),
        ("oncall@example.com", "night: the run r2 is late."),
    ]
