import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from nextstay.resources import DAGS
from nextstay.steps.graph import NIGHT
from nextstay.warehouse.store import Warehouse

AS_OF = "2026-03-01"


@pytest.mark.slow
def test_nightly_dag_publishes_a_run_through_airflow(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    monkeypatch.setenv("AIRFLOW__CORE__DAGS_FOLDER", str(DAGS))
    monkeypatch.setenv("AIRFLOW__CORE__LOAD_EXAMPLES", "false")
    for command in (
        ["nextstay", "simulate", "--members", "300", "--as-of", AS_OF, "--out", os.environ["NEXTSTAY_INPUT"]],
        ["airflow", "db", "migrate"],
        ["airflow", "dags", "test", "nextstay_nightly", AS_OF],
    ):
        subprocess.run([sys.executable, "-m", *command], check=True, timeout=1800)

    run = Warehouse(os.environ["NEXTSTAY_WAREHOUSE"]).live_run()
    assert (str(run.as_of), list(run.steps)) == (AS_OF, NIGHT.names)
    assert run.tables["recommendations"].rows == 10 * run.tables["member_profiles"].rows > 0
    with closing(sqlite3.connect(tmp_path / "airflow" / "airflow.db")) as database:
        [(told,)] = database.execute("SELECT extra FROM asset_event").fetchall()
    assert json.loads(told) == {"run_id": run.run_id, "as_of": AS_OF, "is_backfill": False, "is_live": True}
