import logging

import pytest

from nextstay.settings import SparkSettings
from tests.support.nights import Night
from tests.support.warehouses import Bench


@pytest.fixture(scope="session")
def spark():
    from nextstay.night.spark import start_spark

    # Once Airflow has set up logging, py4j would say goodbye on a stream that pytest has closed.
    logging.getLogger("py4j").setLevel(logging.WARNING)
    return start_spark(SparkSettings(), input_bytes=0)


@pytest.fixture
def bench(tmp_path):
    """A warehouse with one run under way, whose tables a test writes by hand."""
    return Bench(tmp_path / "warehouse")


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    """One real, published night on a small simulated hotel group. Shared: change only `night.copy(tmp_path)`."""
    return Night.simulate(tmp_path_factory.mktemp("night"))
