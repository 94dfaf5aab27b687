import pytest

from tests.support.buckets import Proxy


@pytest.fixture(params=["bucket", pytest.param("real_bucket", marks=pytest.mark.slow)])
def store(request):
    """A bucket in each kind of store."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def proxy(store, monkeypatch):
    with Proxy() as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy
