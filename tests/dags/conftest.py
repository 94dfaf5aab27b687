import json
import os
import sys
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from nextstay.resources import DAGS


@pytest.fixture(scope="session")
def airflow_home(tmp_path_factory):
    """Airflow writes to its home as it is imported, so the tests here import it only after this has run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_HOME", str(tmp_path_factory.mktemp("airflow")))
        yield


@pytest.fixture(autouse=True)
def environment(airflow_home, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("NEXTSTAY_", "SPARK_HOME"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NEXTSTAY_INPUT", str(tmp_path / "my input; $HOME"))
    monkeypatch.setenv("NEXTSTAY_WAREHOUSE", str(tmp_path / "warehouse"))


@pytest.fixture(scope="session")
def dags(airflow_home):
    from airflow.dag_processing.dagbag import DagBag

    bag = DagBag(DAGS)
    assert bag.import_errors == {}
    return bag.dags


@pytest.fixture
def launched(tmp_path, monkeypatch):
    """Puts a recorder in the place of Python and of spark-submit, and gives the calls that it has had."""
    recorder, record = tmp_path / "spark" / "bin" / "spark-submit", tmp_path / "calls.jsonl"
    recorder.parent.mkdir(parents=True)
    recorder.write_text(
        f"#!{sys.executable} -S\n"
        "import json, os, sys\n"
        "files = [open(name).read() for name in sys.argv if name.endswith('.conf')]\n"
        "call = {'arguments': sys.argv[1:], 'files': files, 'safe_path': sys.flags.safe_path}\n"
        "call['environment'] = {k: v for k, v in os.environ.items() if k.startswith(('TEST_', 'NEXT'))}\n"
        f"print(json.dumps(call), file=open({str(record)!r}, 'a'))\n"
    )
    recorder.chmod(0o700)
    record.touch()
    monkeypatch.setattr(sys, "executable", str(recorder))
    monkeypatch.setenv("SPARK_HOME", str(tmp_path / "spark"))
    return lambda: [SimpleNamespace(**json.loads(line)) for line in record.read_text().splitlines()]


@pytest.fixture
def context():
    """Makes a task's context from Airflow's own classes, as its task runner does."""
    from airflow.sdk.api.datamodels._generated import AssetEventDagRunReference, DagRun
    from airflow.sdk.execution_time.context import OutletEventAccessors

    def make(run_type="scheduled", logical_date=None, events=(), as_of=None, run_id=None, earlier_run=None):
        consumed = [
            AssetEventDagRunReference.model_construct(extra=extra, timestamp=datetime(2031, 3, 9, hour, tzinfo=UTC))
            for hour, extra in enumerate(events)
        ]
        run = DagRun.model_construct(
            run_type=DagRun.model_fields["run_type"].annotation(run_type),
            logical_date=logical_date and datetime.fromisoformat(logical_date),
            run_after=datetime(2031, 3, 9, 23, 59, tzinfo=UTC),
            consumed_asset_events=consumed,
        )
        return {
            "dag_run": run,
            "params": {"as_of": as_of},
            "ti": SimpleNamespace(
                xcom_pull=lambda task_ids: {"start": run_id}[task_ids],
                get_previous_dagrun=lambda state: {"running": earlier_run}[state],
            ),
            "outlet_events": OutletEventAccessors(),
        }

    return make
