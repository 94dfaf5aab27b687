import traceback

import pytest

from nextstay.connections import connection_url, using, without_secrets
from nextstay.errors import NextstayError


@pytest.mark.parametrize(
    ("url", "message", "shown"),
    [
        ("postgresql://bi:s3cr%2Ft@db/x", "s3cr/t or s3cr%2Ft is wrong for bi", "*** or *** is wrong for bi"),
        ("postgresql://bi:s3cret@db/x", "cannot parse postgresql://bi:s3cret@db/x", "cannot parse ***"),
        ("postgresql://bi:left/right@db/x", 'invalid port "left"', 'invalid port "***"'),
        ("https://catalog/?warehouse=main&token=abcd1234", "main refused abcd1234", "main refused ***"),
        ("postgresql://bi:a@db/x", "database refused a", "database refused ***"),
    ],
)
def test_secrets_are_masked_and_the_rest_of_a_message_stays(url, message, shown):
    assert without_secrets(message, url) == shown


def test_error_s_trace_holds_no_password(monkeypatch):
    monkeypatch.setenv("TEST_DB", " postgresql://bi:s3cret@db/x\n")
    with pytest.raises(NextstayError, match=r"^TEST_DB: cannot open \*\*\*$") as failure, using("TEST_DB") as url:
        raise ValueError(f"cannot open {url}")
    assert "s3cret" not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize(
    ("value", "remedy"), [("", "is not set"), ("password=s3cret", "not hold a URL"), ("x://a:s3cret@b@c/d", "%40")]
)
def test_unusable_value_is_refused_without_being_shown(monkeypatch, value, remedy):
    monkeypatch.setenv("TEST_DB", value)
    with pytest.raises(NextstayError, match=remedy) as failure:
        connection_url("TEST_DB")
    assert "s3cret" not in str(failure.value)
