import fcntl
import gc
import logging
import os
import shutil
from datetime import UTC, datetime, time

import pytest

from nextstay.campaigns import clock
from nextstay.settings import SparkSettings
from nextstay.warehouse.store import Warehouse
from tests.support.buckets import (  # noqa: F401
    azure_bucket,
    azurite,
    bucket,
    google_bucket,
    keep_off_the_cloud,
    moto,
    real_bucket,
    seaweedfs,
)
from tests.support.nights import Night
from tests.support.postgres import postgres, postgres_server  # noqa: F401 - Fixtures.
from tests.support.screens import browser, new_page, open_console, page  # noqa: F401 - Fixtures.
from tests.support.warehouses import AS_OF, Bench

keep_off_the_cloud()


def pytest_collection_modifyitems(items):
    # The browser's tests come last: once Playwright has started, its event loop stays in the way of any other.
    items.sort(key=lambda item: "browser" in item.fixturenames)
    # Under `--dist loadgroup` a file stays in one process, which builds its fixtures once, and only one starts Spark.
    with_spark = {item.path for item in items if "spark" in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("spark" if item.path in with_spark else str(item.path)))


def pytest_collection_finish():
    """The imported libraries live to the end, so their objects need not be searched for garbage."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Only a power cut could tell the difference. Commands in a process of their own still wait."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture(scope="session")
def spark():
    from nextstay.night.spark_session import start_spark

    # Once Airflow has set up logging, py4j would say goodbye on a stream that pytest has closed.
    logging.getLogger("py4j").setLevel(logging.WARNING)
    return start_spark(SparkSettings())


@pytest.fixture
def send_tasks_to_spark(spark, monkeypatch):
    """Once this is called, no input is small and no machine too small for embedded Spark."""

    def send():
        for name, value in {"SMALL_INPUT_MB": 0, "SMALL_INPUT_ROWS": 0, "embedded_cores": lambda: 99}.items():
            monkeypatch.setattr(f"nextstay.night.executor.{name}", value)

    return send


@pytest.fixture(autouse=True)
def default_memory_budget(monkeypatch):
    """Loading settings with memory_gb sets the variable, which must not outlast the test."""
    monkeypatch.setenv("NEXTSTAY_MEMORY_GB", "")


@pytest.fixture(autouse=True)
def set_today(monkeypatch):
    """For campaigns it is noon on the test runs' as-of date, until a test calls this. Not so in subprocesses."""

    def set_today(day, hour=12):
        monkeypatch.setattr(clock, "now", lambda: datetime.combine(day, time(hour), UTC))

    set_today(AS_OF)
    return set_today


@pytest.fixture
def bench(tmp_path):
    """A warehouse with one run under way, whose tables a test writes by hand."""
    return Bench(tmp_path / "warehouse")


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    """One real, published night on a small simulated hotel group. Shared: change only `night.copy(tmp_path)`."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "night"
    # The first process to ask runs the night, and compiles its kernels, for all of them.
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done := folder / "done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            Night.simulate(folder)
            done.touch()
    return Night(folder / "input", Warehouse(folder / "warehouse"))
