import pytest

from nextstay.campaigns.draft import Draft
from tests.support.campaigns import Group


@pytest.fixture
def group(tmp_path, monkeypatch):
    group = Group(tmp_path)
    monkeypatch.setattr(Draft, "scorer", group)
    return group
