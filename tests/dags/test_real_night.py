"""The nightly DAG under Airflow's own scheduler, API server and local executor, all on loopback."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest

from nextstay.resources import DAGS
from nextstay.steps.graph import NIGHT
from nextstay.warehouse.store import Warehouse
from tests.support.nights import SETTINGS, Night

pytestmark = pytest.mark.slow

# Python runs this as it starts. It kills every try of one optional step, as a machine that is short of memory would.
KILL_DRIFT = """
import os, sys
if {"step", "insights"} <= set(sys.orig_argv):
    import nextstay.steps.drift.bookings as step
    step.follow_drift = lambda job: os.kill(os.getpid(), 9)
"""


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(1)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def airflow(night, tmp_path, monkeypatch):
    """Runs one of Airflow's commands, with its services up."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "nextstay.toml").write_text(SETTINGS)
    (tmp_path / "startup").mkdir()
    (tmp_path / "startup" / "sitecustomize.py").write_text(KILL_DRIFT)
    environment = {
        "AIRFLOW_HOME": tmp_path / "airflow",
        "AIRFLOW__CORE__DAGS_FOLDER": DAGS / "nightly.py",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "AIRFLOW__CORE__PARALLELISM": 2,
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": port,
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        "AIRFLOW__SCHEDULER__ENABLE_HEALTH_CHECK": "false",
        "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false",  # Only the run that the test triggers.
        "NEXTSTAY_INPUT": night.input,
        "NEXTSTAY_CONFIG": tmp_path / "nextstay.toml",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "startup"), prepend=os.pathsep)
    command, services = [sys.executable, "-m", "airflow"], []

    def run(*arguments):
        subprocess.run([*command, *arguments], check=True, timeout=600)

    def start(*arguments):
        with (tmp_path / "airflow.log").open("a") as log:
            services.append(subprocess.Popen([*command, *arguments], stdout=log, stderr=log, start_new_session=True))

    try:
        run("db", "migrate")
        start("api-server", "--apps", "execution")
        run("dags", "reserialize")
        wait_for(lambda: is_listening(port), 300)
        start("scheduler", "--skip-serve-logs")
        yield run
    finally:
        for service in services:
            with suppress(ProcessLookupError):
                os.killpg(service.pid, signal.SIGKILL)
            service.wait()


def test_dag_outlives_a_killed_optional_step_and_publishes_the_command_s_tables(night, airflow, tmp_path):
    def query(sql):
        with closing(sqlite3.connect(tmp_path / "airflow" / "airflow.db", timeout=60)) as database:
            return database.execute(sql).fetchall()

    airflow("dags", "trigger", "nextstay_nightly", "--conf", json.dumps({"as_of": str(night.run.as_of)}))
    assert wait_for(lambda: query("SELECT state FROM dag_run WHERE end_date IS NOT NULL"), 1500) == [("success",)]

    failures = query("SELECT DISTINCT task_id, state FROM task_instance WHERE state != 'success'")
    assert failures == [("insights", "failed")]
    scheduled = Night(night.input, Warehouse(os.environ["NEXTSTAY_WAREHOUSE"]))
    assert [fallback.name for fallback in scheduled.run.fallbacks] == ["drift"]
    scheduled.assert_same_tables(night, apart_from=NIGHT["drift"].writes)
    [(told,)] = query(
        "SELECT extra FROM asset_event WHERE asset_id IN (SELECT id FROM asset WHERE name = 'nextstay_published')"
    )
    assert json.loads(told) == {
        "run_id": scheduled.run.run_id,
        "as_of": str(night.run.as_of),
        "is_backfill": False,
        "is_live": True,
    }
    logs = "".join(path.read_text() for path in (tmp_path / "airflow" / "logs").rglob("task_id=publish/*.log"))
    assert "was published although the step drift failed" in logs
