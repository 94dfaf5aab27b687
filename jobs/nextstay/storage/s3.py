"""Requests to S3 or a compatible store: the client, its credentials, and its errors in the system's terms."""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

from nextstay.errors import NextstayError
from nextstay.storage.fencing import ConflictError

ATTEMPTS = 8  # Of a request that gets a 503 or no answer. The pauses between them add up to about a minute.
VARIABLES = ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE")


class StoreError(OSError):
    """The store fails or refuses. That says nothing about the file."""


class AccessDeniedError(StoreError):
    pass


@dataclass(frozen=True)
class Access:
    """How the driver reaches the store, for executors. What it leaves out, they look up as the driver did."""

    endpoint_url: str | None = None
    region_name: str | None = None
    aws_access_key_id: str | None = field(default=None, repr=False)
    aws_secret_access_key: str | None = field(default=None, repr=False)
    aws_session_token: str | None = field(default=None, repr=False)


_adopted = Access()
_connecting = threading.Lock()


def access() -> Access:
    """A role's credentials expire, so they are left out, and an executor uses its own role."""
    session, client = _connection()
    from botocore.credentials import RefreshableCredentials

    found = session.get_credentials()
    keys = () if not found or isinstance(found, RefreshableCredentials) else found.get_frozen_credentials()[:3]
    is_aws = client.meta.endpoint_url.endswith((".amazonaws.com", ".amazonaws.com.cn"))
    return Access(None if is_aws else client.meta.endpoint_url, client.meta.region_name, *keys)


def adopt(given: Access) -> None:
    global _adopted
    _adopted = given


def client() -> Any:
    return _connection()[1]


def _connection() -> tuple[Any, Any]:
    with _connecting:
        return _connect(_adopted, os.getpid(), *map(os.environ.get, VARIABLES))


@cache
def _connect(given: Access, *cache_key: object) -> tuple[Any, Any]:
    try:
        import boto3
        from botocore.config import Config
    except ImportError:
        raise NextstayError('Buckets need the extra s3. In a clone of nextstay, run: pip install ".[s3]"') from None

    config = Config(
        retries={"mode": "standard", "total_max_attempts": int(os.environ.get("AWS_MAX_ATTEMPTS") or ATTEMPTS)},
        connect_timeout=10,
        max_pool_connections=32,
        # Many compatible stores do not know the checksums that boto3 adds by default.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    session = boto3.Session()
    return session, session.client("s3", config=config, **asdict(given))


@contextmanager
def requesting(address: object) -> Iterator[Any]:
    """Yield the client. Its errors become OSErrors that name ``address`` and quote nothing of the credentials."""
    try:
        yield client()
    except Exception as error:
        if not type(error).__module__.startswith("botocore"):
            raise
        raise _translated(error, str(address)) from None


def _translated(error: Exception, address: str) -> OSError:
    from botocore.exceptions import ClientError, HTTPClientError, NoCredentialsError

    if isinstance(error, NoCredentialsError):
        return StoreError(f"No credentials were found for {address}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
    if type(error) is HTTPClientError:  # Its message can quote a header, with the key's id or the token.
        return StoreError(
            f"The request for {address} could not be sent. Check the AWS_* variables for stray characters."
        )
    if not isinstance(error, ClientError):
        return StoreError(f"{address} cannot be reached: {error}")
    code, status = error.response["Error"].get("Code"), error.response["ResponseMetadata"].get("HTTPStatusCode")
    if code == "NoSuchBucket":
        return StoreError(f"The bucket of {address} does not exist. Create it, or check the name and AWS_ENDPOINT_URL.")
    if status == 404:
        return FileNotFoundError(errno.ENOENT, "No such file", address)
    if status in (409, 412):
        return ConflictError(f"Another process changed {address} meanwhile. Run the command again.")
    if status in (401, 403):
        return AccessDeniedError(
            f"The store denies access to {address} ({code}). Check the credentials and their policy."
        )
    number = {416: errno.ERANGE, 501: errno.ENOSYS}.get(status, errno.EIO)
    return StoreError(number, f"The store answered {status} ({code}) for {address}")
