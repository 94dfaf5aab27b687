"""Connections: settings hold only a name, and the environment variable of that name holds the URL with its password.

Under Airflow, `scheduling/credentials.py` fills the variable from the Connection of the same name.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote, unquote_plus

from nextstay.errors import NextstayError

MASK = "***"
_SECRET_PARAMETER = re.compile(r"[?&;][^=&;]*(?:pass|pwd|secret|token|key|credential|auth)[^=&;]*=([^&]*)", re.I)


def checked_name(name: str) -> str:
    """A validator for settings. Messages repeat the name, so a URL that was pasted in its place must not pass."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(
            "must be the name of an environment variable or an Airflow Connection, in letters, digits and "
            "underscores. The URL goes in that variable or Connection"
        )
    return name


def connection_url(name: str) -> str:
    url = os.environ.get(name, "").strip()
    if not url:
        raise NextstayError(
            f"The connection {name} is not set. Put its URL in the environment variable {name} or, under Airflow, "
            "in a Connection of that name."
        )
    if not (parts := re.match(r"[A-Za-z][\w+.-]*://([^/?#]*)", url)):
        raise NextstayError(f"{name} does not hold a URL such as postgresql://user:password@host/database, unquoted.")
    # A driver would take the rest of such a password for a host's name, and send it to a name server.
    if parts[1].count("@") > 1:
        raise NextstayError(f"The URL in {name} has an @ in its user name or password. Write it as %40.")
    return url


def without_secrets(text: str, url: str) -> str:
    """``text`` without the URL, its password, and its parameters that hold secrets."""
    password = url.partition("://")[2].rpartition("@")[0].partition(":")[2]
    found = [password, *_SECRET_PARAMETER.findall(url)]
    secrets = {url, *found, *map(unquote, found), *map(unquote_plus, found)} - {""}
    # A driver that splits a badly escaped URL in the wrong place quotes pieces of the password.
    pieces = set(re.split(r"[:/?#@&=,\[\]\s]", password)) - {""}
    for secret in sorted(secrets | pieces, key=len, reverse=True):
        # Masking a few letters inside other words would only garble the message.
        pattern = re.escape(secret) if len(secret) > 3 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, MASK, text)
    return text


@contextmanager
def using(name: str) -> Iterator[str]:
    """Yield the connection's URL. Any error in the block becomes a NextstayError that holds none of its secrets."""
    url = connection_url(name)
    try:
        yield url
    except Exception as error:
        message = str(error).strip() or type(error).__name__
        raise NextstayError(f"{name}: {without_secrets(message, url)}") from None
