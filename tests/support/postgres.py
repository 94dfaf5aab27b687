"""A real PostgreSQL on loopback, from Debian's package. The fixture `postgres` is a new database in it."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

PASSWORD = "not-for-logs"


@dataclass(frozen=True)
class Postgres:
    port: int
    database: str = "postgres"
    user: str = "tester"
    password: str = PASSWORD

    @property
    def url(self):
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{self.database}"

    def connect(self, autocommit=True):
        from adbc_driver_postgresql import dbapi

        return dbapi.connect(self.url, autocommit=autocommit)

    def execute(self, *statements):
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)

    def query(self, sql):
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall()

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return replace(self, database=name)


@contextmanager
def running_postgres():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    assert found, "Install Debian's package postgresql."
    # PostgreSQL refuses to run as root, and its own user cannot enter pytest's temporary folders.
    user = "postgres" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="nextstay-postgres-") as folder, socket.socket() as probe:

        def run(program, *arguments):
            command = [found[-1].with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL, timeout=120)

        if user:
            shutil.chown(folder, user)
        (secret := Path(folder, "password")).write_text(PASSWORD)
        secret.chmod(0o644)
        run("initdb", "-U", "tester", "-A", "scram-sha-256", f"--pwfile={secret}", "-EUTF8", "--no-locale", "--no-sync")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", options, "start")
        try:
            yield Postgres(port)
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    return postgres_server.new_database()
