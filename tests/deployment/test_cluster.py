"""The nightly DAG, on a real standalone cluster of one master and two workers, all on loopback."""

import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark
import pytest

from nextstay.warehouse.store import Warehouse
from tests.support.environments import run
from tests.support.nights import SETTINGS, Night

pytestmark = pytest.mark.slow

QUICK_START = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"
SPARK = f"""
[spark]
master = "{{master}}"
[spark.conf]
"spark.ui.enabled" = "false"
"spark.driver.host" = "127.0.0.1"
"spark.driver.extraJavaOptions" = "{QUICK_START}"
"spark.executor.extraJavaOptions" = "{QUICK_START}"
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The master's address, and the workers' processes."""
    home, port = Path(pyspark.__file__).parent, free_port()
    master = f"spark://127.0.0.1:{port}"
    monkeypatch.setenv("SPARK_HOME", str(home))
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_DAEMON_JAVA_OPTS", f"{QUICK_START} -Dspark.master.rest.enabled=false")

    def start(role, *arguments):
        command = [home / "bin" / "spark-class", f"org.apache.spark.deploy.{role.lower()}.{role}"]
        command += ["--host", "127.0.0.1", "--webui-port", free_port(), *arguments]
        with (tmp_path / "cluster.log").open("a") as log:
            return subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, start_new_session=True)

    processes = [start("Master", "--port", port)]
    processes += [
        start("Worker", "--cores", 1, "--memory", "2g", "--work-dir", tmp_path / name, master) for name in "ab"
    ]
    yield master, processes[1:]
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def is_running_python(worker):
    with suppress(psutil.Error):
        return sum("pyspark.daemon" in child.cmdline() for child in psutil.Process(worker.pid).children(True)) > 1
    return False


def test_cluster_publishes_the_embedded_run_s_tables_though_a_worker_is_killed(
    night, installed, cluster, tmp_path, monkeypatch
):
    master, workers = cluster
    warehouse = Warehouse.create(tmp_path / "warehouse")
    (tmp_path / "nextstay.toml").write_text(SETTINGS + SPARK.format(master=master))
    environment = {
        "AIRFLOW_HOME": tmp_path / "airflow",
        "AIRFLOW__CORE__DAGS_FOLDER": next(installed.parent.glob("lib/*/site-packages/nextstay/resources/dags")),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "NEXTSTAY_INPUT": night.input,
        "NEXTSTAY_WAREHOUSE": warehouse.root,
        "NEXTSTAY_CONFIG": tmp_path / "nextstay.toml",
        "PYSPARK_PYTHON": installed / "python",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))

    def airflow(*arguments):
        return run("-m", "airflow", *arguments, python=installed / "python", cwd=tmp_path)

    airflow("db", "migrate")
    with ThreadPoolExecutor(1) as pool:
        dag = pool.submit(airflow, "dags", "test", "nextstay_nightly", night.run.as_of)
        killed = None
        while not (dag.done() or killed):
            time.sleep(0.2)
            if any("ranker" in run.steps for run in warehouse.runs()):
                killed = next(filter(is_running_python, workers), None)
        if killed:
            os.killpg(killed.pid, signal.SIGKILL)
        dag.result()

    assert killed, "no worker was caught in a task"
    Night(night.input, warehouse).assert_same_tables(night)
