"""Faults, through the real command. In each, readers see one whole run, the ledger is intact and a rerun finishes."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import duckdb
import pytest

from nextstay.analysts.session import connect
from nextstay.campaigns.export import Options, export
from tests.support.environments import CHECKOUT
from tests.support.nights import SETTINGS, Night, nextstay
from tests.support.warehouses import AS_OF

pytestmark = pytest.mark.slow

TOMORROW = AS_OF + timedelta(1)
# The real command, which kills its whole process group as it is about to move a file of the given name into place.
DYING = """
import os, pathlib, signal, sys
from nextstay.cli import main
fatal, replace = sys.argv.pop(1), pathlib.Path.replace
def dying(draft, path):
    if str(path).endswith(fatal):
        os.killpg(0, signal.SIGKILL)
    return replace(draft, path)
pathlib.Path.replace = dying
main()
"""


@pytest.fixture
def site(night, tmp_path):
    """Last night's warehouse with one send in its ledger, and an input folder of its own."""
    site = Night(shutil.copytree(night.input, tmp_path / "input"), night.copy(tmp_path).warehouse)
    (tmp_path / "nextstay.toml").write_text(SETTINGS)
    campaign = CHECKOUT / "examples" / "campaigns" / "hotels.toml"
    export(campaign, site.warehouse, tmp_path / "out", Options())
    sent = read(site, "FROM ledger_slots ORDER BY ALL")
    yield site
    assert sent and read(site, "FROM ledger_slots ORDER BY ALL") == sent


def read(site, query):
    with connect(site.warehouse.root) as connection:
        return connection.execute(query).fetchall()


def night_of(site, as_of=TOMORROW):
    config = site.input.parent / "nextstay.toml"
    return ["run", "--input", site.input, "--warehouse", site.warehouse.root, "--as-of", as_of, "--config", config]


@contextmanager
def reader(site):
    """Queries throughout. Yields the as-of dates that it saw, in order."""
    seen, is_over = [], threading.Event()
    whole = """
        SELECT getvariable('as_of'), (SELECT max(run_as_of) FROM tracked_lists),
            (SELECT count(*) FROM recommendations) / (SELECT count(*) FROM member_profiles)
    """

    def query():
        is_last = False
        while not is_last:
            is_last = is_over.wait(2)
            ((as_of, tracked_as_of, list_length),) = read(site, whole)
            assert (tracked_as_of, list_length) == (as_of, 10)
            seen.append(as_of)

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(query)
        try:
            yield seen
        finally:
            is_over.set()
        reading.result()
    assert seen == sorted(seen)


def refusal(site):
    """The message of a night that must fail and change nothing."""
    before, result = site.run.run_id, nextstay(*night_of(site))
    assert result.returncode == 1 and site.run.run_id == before
    assert "Traceback" not in result.stderr and "\tat " not in result.stderr
    return result.stderr.partition("Error: ")[2]


def test_night_killed_in_its_steps_and_while_publishing_goes_on_from_there(site):
    before, finished = site.run.run_id, set()
    fatal_files = ["members/part-00000.parquet", "member_histories/part-00001.parquet", "models/part-00003.parquet"]
    with reader(site) as seen:
        for fatal in [*fatal_files, "/recommendations/part-00000.parquet", "audit.json", "current.json"]:
            command = [sys.executable, "-c", DYING, fatal, *map(str, night_of(site))]
            result = subprocess.run(command, capture_output=True, text=True, start_new_session=True, timeout=600)
            assert result.returncode == -signal.SIGKILL, result.stderr
            assert not finished & set(re.findall(r"(\w+): started", result.stderr))
            finished |= set(re.findall(r"(\w+): done", result.stderr))
            assert site.run.run_id == before
        assert nextstay(*night_of(site)).returncode == 0
    assert all(site.run.steps[step].is_reused for step in ("ingest", "ranker", "train", "score"))
    assert (seen[0], seen[-1]) == (AS_OF, TOMORROW)


def test_two_nights_and_a_backfill_at_once(site):
    dates = [TOMORROW, TOMORROW, AS_OF - timedelta(1)]
    with reader(site) as seen, ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda as_of: nextstay(*night_of(site, as_of)), dates))
    assert [result.returncode for result in results] == [0, 0, 0], [result.stderr[-500:] for result in results]
    assert seen[-1] == TOMORROW
    twins = [run for run in site.warehouse.published_runs() if run.as_of == TOMORROW]
    assert [sum(run.steps[step].is_reused for run in twins) for step in ("ingest", "train", "score")] == [1, 1, 1]


def test_truncated_parquet_file_is_named(site):
    path = site.input / "bookings.parquet"
    duckdb.execute(f"COPY (FROM '{path.with_suffix('.csv')}') TO '{path}'")
    path.with_suffix(".csv").unlink()
    os.truncate(path, path.stat().st_size // 2)
    assert str(path) in refusal(site)


def test_half_of_the_bookings_missing_stops_the_night_and_status_says_why(site):
    lines = (site.input / "bookings.csv").read_text().splitlines(keepends=True)
    (site.input / "bookings.csv").write_text("".join(lines[::2]))
    message = refusal(site)
    assert message.startswith("bookings") and "inputs.max_lost_share" in message
    assert f"FAILED at audit_input: {message[:40]}" in nextstay("status", "--warehouse", site.warehouse.root).stdout


def test_full_disk(site, tmp_path):
    disk = site.warehouse.root
    kept = shutil.copytree(disk, tmp_path / "kept")
    size = sum(path.stat().st_blocks * 512 for path in disk.rglob("*") if path.is_file())
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size + 300_000}", "tmpfs", disk]).returncode:
        pytest.skip("Mounting a small disk needs root")
    try:
        shutil.copytree(kept, disk, dirs_exist_ok=True)
        with reader(site):
            assert "disk" in refusal(site)
            subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)
            assert nextstay(*night_of(site)).returncode == 0
        assert site.run.as_of == TOMORROW
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
