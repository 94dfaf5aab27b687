"""Object stores on loopback. The fixture `bucket` is a new bucket in moto, and `real_bucket` one in SeaweedFS."""

import json
import logging
import os
import random
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from nextstay.storage import location, s3
from tests.support.environments import CHECKOUT

KEY_ID, SECRET = "dummy-key-id", "dummy-secret-not-for-logs"
# Until a test starts a store, the endpoint is a port that we hold and do not listen on.
_closed = socket.socket()
_closed.bind(("127.0.0.1", 0))
NO_STORE = f"http://127.0.0.1:{_closed.getsockname()[1]}"


def keep_off_the_cloud():
    """For this process and all that it starts: no real credentials, no metadata service and no real endpoint."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "NEXTSTAY_SFTP_"))]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID=KEY_ID,
        AWS_SECRET_ACCESS_KEY=SECRET,
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL=NO_STORE,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )


def new_bucket():
    name = f"test-{uuid.uuid4().hex[:12]}"
    s3.client().create_bucket(Bucket=name)
    return location(f"s3://{name}")


def upload(folder, target):
    for path in folder.rglob("*"):
        if path.is_file() and path.suffix != ".lock":
            (target / path.relative_to(folder)).upload(path)
    return target


@pytest.fixture(scope="session")
def moto():
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app, one_at_a_time = create_backend_app("s3"), threading.Lock()

    def serve(environ, start_response):
        with one_at_a_time:  # moto checks a condition and writes in two steps.
            return app(environ, start_response)

    server = make_server("127.0.0.1", 0, serve, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


@pytest.fixture
def bucket(moto, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto)
    return new_bucket()


def free_ports(count):
    """Below those that the system gives to outgoing connections, which could take one before its server starts."""
    ports = []
    for port in random.SystemRandom().sample(range(15_000, 32_000), 200):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.append(port)
        if len(ports) == count:
            break
    return ports


@contextmanager
def running_seaweedfs(parent=None):
    """Yields its endpoint. It takes only the dummy credentials."""
    weed = shutil.which("weed", path=f"{os.environ['PATH']}:{CHECKOUT}/.tools/bin")
    assert weed, "Install SeaweedFS: micromamba create -y -p .tools -c conda-forge seaweedfs"
    names = [f"{role}.port{kind}" for role in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    with tempfile.TemporaryDirectory(prefix="nextstay-seaweedfs-", dir=parent) as folder:
        keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
        identity = {"name": "tester", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [weed, f"-logdir={folder}", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += [
            "-master.telemetry=false",
            "-master.peers=none",
            "-volume.max=1000",
            "-master.volumeSizeLimitMB=1024",
        ]
        command += ["-s3", f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0", "-volume.minFreeSpace=0"]
        command += [f"-{role}.localSocket={folder}/{role}.sock" for role in ("filer", "s3")]
        command += [f"-{name}={port}" for name, port in ports.items()]
        with (log := Path(folder, "log")).open("w") as output:
            process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        try:
            wait_for_port(ports["s3.port"], process, log)
            yield f"http://127.0.0.1:{ports['s3.port']}"
        finally:
            process.kill()
            process.wait()


def wait_for_port(port, process, log):
    deadline = time.monotonic() + 120
    while True:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
        time.sleep(0.1)


@pytest.fixture(scope="session")
def seaweedfs():
    with running_seaweedfs() as endpoint:
        yield endpoint


@pytest.fixture
def real_bucket(seaweedfs, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweedfs)
    return new_bucket()


class Proxy(ThreadingHTTPServer):
    """Stands between nextstay and the test's store. `meddle(request)` may wait, change the request's headers, or
    return "refuse" (a 503) or "lose" (the store gets the request, and the answer is a 503)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Forwarding)
        self.store = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.meddle = lambda request: None
        self.fetched = []  # The path and size of each answer to a GET.
        self.failures = 0

    def fail_at_random(self, share):
        draws = random.Random(0)
        self.meddle = lambda request: draws.choice(["refuse", "lose"]) if draws.random() < share else None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Killed commands hang up."""


class _Forwarding(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.meddle(self)
        if fault != "refuse":
            store = HTTPConnection(self.server.store)
            store.request(self.command, self.path, body, dict(self.headers))
            reply = store.getresponse()
            status, headers, content = reply.status, reply.getheaders(), reply.read()
            store.close()
        if fault:
            self.server.failures += 1
            status, headers, content = 503, [], b"<Error><Code>SlowDown</Code></Error>"
        elif self.command == "GET":
            self.server.fetched.append((self.path, len(content)))
        self.send_response_only(status)
        headers = {name.lower(): value for name, value in headers}
        for name, value in ({"content-length": len(content)} | headers).items():
            if name not in ("connection", "transfer-encoding"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward
