import os

import pytest

from tests.support.environments import CHECKOUT, install, run


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The bin folder of a new environment, outside the checkout, with the wheel in it."""
    os.environ.pop("PYTHONPATH", None)
    folder = tmp_path_factory.mktemp("wheel")
    run("-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT)  # By way of the source archive.
    return install(folder / "venv", next(folder.glob("*.whl")))
