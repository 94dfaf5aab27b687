"""Commands that are killed, kept waiting or out of memory, and what `status` then says."""

import json
import os
import signal
import subprocess
import sys

import duckdb
import pyarrow as pa
import pytest

from nextstay.errors import NextstayError
from nextstay.night.watch import watching
from nextstay.storage import locks
from nextstay.warehouse.manifest import StepAttempt
from tests.support.campaigns import Group
from tests.support.deliveries import Site
from tests.support.warehouses import AS_OF

# The command, with one function replaced.
MEDDLING = """
import importlib, sys
from nextstay.cli import main
module, name, body = sys.argv[1:4]
del sys.argv[1:4]
setattr(importlib.import_module(module), name, lambda *arguments, **options: exec(body))
main()
"""
HANG = "print('here', flush=True); input()"


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "warehouse")
    site.publish(0, "h")
    return site


def start(site, function, body, *arguments):
    command = [sys.executable, "-c", MEDDLING, *function.split(":"), body, *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*command, "--warehouse", str(site.warehouse.root)], text=True, **pipes)


def reasons(site):
    done = site.command("status", "--format", "json")
    found = json.loads(done.stdout)["reasons"]
    assert done.exit_code == bool(found)
    return " ".join(found)


def write_input(folder):
    folder.mkdir()
    (folder / "hotels.csv").write_text("hotel_id,name,country\nh,Harbour,FR\n")
    (folder / "bookings.csv").write_text(f"booking_id,member_id,hotel_id,booked_at,amount\nb,ann,h,{AS_OF},100\n")
    return ["--input", folder, "--as-of", "2026-06-02"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "function", "step"),
    [
        (["run"], "nextstay.settings:load_settings", "start"),
        (["run"], "nextstay.steps.ingest.step:ingest", "ingest"),
        (["step", "ingest", "--run-id", "r"], "nextstay.steps.ingest.step:ingest", "ingest"),
    ],
)
def test_night_pages_once_it_is_killed_and_not_while_it_runs(site, tmp_path, command, function, step):
    options = write_input(tmp_path / "input")
    if is_scheduled := command[0] == "step":
        site.command("step", "start", "--run-id", "r", *options)
    with start(site, function, HANG, *command, *options) as night:
        assert night.stdout.readline() == "here\n"
        assert not reasons(site)
        night.send_signal(signal.SIGKILL)
    assert f"failed at {step}" in reasons(site)
    assert f"FAILED at {step}: Its process ended" in site.command("status").stdout
    if is_scheduled:
        site.command(*command)
    else:
        site.publish(1, "h")
    assert not reasons(site)


def test_task_that_dies_pages_with_the_step_that_it_had_begun_unless_its_steps_are_optional(site, tmp_path):
    site.command("step", "start", "--run-id", "r", *write_input(tmp_path / "input"))
    site.command("step", "ingest", "--run-id", "r")
    (site.warehouse.root / "locks" / "night@r@context@@20260602T030000000000").touch()
    assert not reasons(site)
    site.warehouse.save_attempt("r", "profiles", StepAttempt(key="begun"))
    (site.warehouse.root / "locks" / "night@r@models@@20260602T030000000000").touch()
    assert "failed at profiles" in reasons(site)


def test_night_that_runs_out_of_memory_as_it_starts_says_one_line_and_pages(site, tmp_path):
    options = write_input(tmp_path / "input")
    with start(site, "nextstay.settings:load_settings", "bytearray(2**60)", "run", *options) as night:
        [line] = night.communicate()[1].splitlines()
    assert line.startswith("Error: The command ran out of memory. Stop other work") and night.returncode == 1
    assert "failed at start" in reasons(site)


def exhaust_duckdb():
    with duckdb.connect(config={"memory_limit": "1MB", "temp_directory": ""}) as db:
        db.execute("SELECT list(range) FROM range(10000000)")


def blame_the_file():
    try:
        pa.allocate_buffer(2**60)
    except pa.ArrowException:
        raise NextstayError("The file is damaged.") from None


def fail(text):
    raise RuntimeError(f"An error occurred while calling collect.\n: org.apache.spark.SparkException: {text}\n\tat x")


@pytest.mark.parametrize(
    ("action", "remedy"),
    [
        (exhaust_duckdb, "more than its memory budget. Raise memory_gb"),
        (blame_the_file, "give it more memory"),
        (lambda: fail("java.lang.OutOfMemoryError: Java heap space"), "spark.driver.memory"),
        (lambda: fail("Python worker exited unexpectedly (crashed)"), "killed for lack of memory"),
        (lambda: fail("numpy._core._exceptions._ArrayMemoryError: Unable to allocate 9 GiB"), "give it more memory"),
    ],
)
def test_each_library_s_lack_of_memory_is_one_line_with_our_remedy(action, remedy):
    with pytest.raises(NextstayError, match=remedy) as caught, watching("score"):
        action()
    assert str(caught.value).startswith("The step score") and "\n" not in str(caught.value)


@pytest.mark.slow
def test_killed_forget_pages_and_the_next_command_finishes_it(site):
    def holds_bob():
        return any(b"bob" in path.read_bytes() for path in site.warehouse.root.rglob("*.*") if path.is_file())

    with start(site, "nextstay.warehouse.rewriting:erase_rows", HANG, "forget", "bob") as forget:
        assert forget.stdout.readline() == "here\n" and "bob" in site.warehouse.erasures()
        assert not reasons(site)
        forget.send_signal(signal.SIGKILL)
    assert "`nextstay forget` did not finish" in reasons(site) and holds_bob()
    site.command("deliver")
    assert not reasons(site) and not holds_bob()
    assert site.warehouse.live_run().tables["recommendations"].rows == 2


def test_lock_of_another_program_is_named_and_given_up_on(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(locks, "SECONDS_BEFORE_REPORT", 0.1)
    monkeypatch.setattr(locks, "SILENT_WAIT_SECONDS", 0.3)
    group = Group(tmp_path).publish()
    file = group.warehouse.root / "locks/optouts.lock"
    file.with_suffix(".holder").write_text("a command that was killed long ago")
    command = ["flock", file, "sh", "-c", "echo; read line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(NextstayError, match=rf"optouts\.lock, which is held by `flock` \(process {holder.pid} "):
            group.export()
    assert "Waiting for the lock" in caplog.text
    assert group.export()


def test_ingest_is_reused_by_the_content_of_its_files_and_not_by_their_times(site, tmp_path):
    options, file = write_input(tmp_path / "input"), tmp_path / "input/bookings.csv"

    def ingest(run_id):
        for step in ("start", "ingest"):
            site.command("step", step, "--run-id", run_id, *options)
        run = site.warehouse.run(run_id)
        return run.steps["ingest"].is_reused, site.warehouse.tables(run).arrow("bookings")["amount"].to_pylist()

    assert ingest("first") == (False, [100])
    written = file.stat()
    file.write_text(file.read_text().replace("100", "900"))
    os.utime(file, ns=(written.st_atime_ns, written.st_mtime_ns))
    assert ingest("changed") == (False, [900])
    file.write_text(file.read_text())
    assert ingest("written again") == (True, [900])


def test_run_whose_settings_name_retired_keys_still_serves(tmp_path):
    group = Group(tmp_path).publish()
    run = group.warehouse.live_run()
    run.settings["retired"] = run.settings["models"]["ease"]["retired"] = run.settings["campaigns"]["retired"] = 1
    group.warehouse.save(run)
    assert group.export()
    group.command("forget", "m0")
