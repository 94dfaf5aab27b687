import os
from datetime import timedelta

import pytest

from nextstay.errors import NextstayError
from nextstay.night.runner import run_night, run_step, run_steps, start_run
from nextstay.night.watch import explain
from nextstay.settings import Settings, load_settings
from nextstay.steps.ranker import choose_ranker
from nextstay.warehouse.store import Warehouse
from tests.support.nights import nextstay
from tests.support.warehouses import AS_OF


def test_running_again_reuses_every_step(night, tmp_path):
    again = night.copy(tmp_path)
    run = run_night(again.warehouse, again.input, AS_OF, night.settings)
    assert all(step.is_reused for step in run.steps.values())
    assert again.run.run_id == run.run_id != night.run.run_id
    assert run.tables == night.run.tables


def test_changed_input_date_or_settings_reuse_nothing(tmp_path):
    (tmp_path / "input").mkdir()
    for table in ("bookings", "hotels"):
        (tmp_path / "input" / f"{table}.csv").write_text("hotel_id\n1\n")
    warehouse = Warehouse.create(tmp_path / "warehouse")

    def fingerprint(as_of=AS_OF, **settings):
        return start_run(warehouse, tmp_path / "input", as_of, Settings(**settings)).fingerprint

    seen = [fingerprint(), fingerprint(AS_OF + timedelta(1)), fingerprint(seed=1)]
    assert fingerprint() == seen[0]
    (tmp_path / "input" / "hotels.csv").write_text("hotel_id\n22\n")
    assert len({*seen, fingerprint()}) == 4


def test_run_records_how_old_its_events_are(night):
    assert night.run.events_written_at.timestamp() == pytest.approx((night.input / "events.csv").stat().st_mtime, abs=1)
    assert night.run.events_crawled_at is None


def test_later_night_reuses_the_ranker_and_an_earlier_one_does_not(night, tmp_path):
    warehouse = night.copy(tmp_path).warehouse
    for days, trained_as_of in ((1, AS_OF), (-1, AS_OF - timedelta(1))):
        run = night.run.model_copy(
            update={"run_id": str(days), "fingerprint": str(days), "as_of": AS_OF + timedelta(days)}
        )
        run_step(warehouse, run, night.settings, "ranker", choose_ranker)
        assert warehouse.tables(run).arrow("ranker")["trained_as_of"].to_pylist() == [trained_as_of]


def fail(job):
    raise NextstayError(f"It saw {', '.join(job.run.steps)}.")


def test_step_that_starts_early_sees_only_what_it_waits_for_and_fails_in_its_turn(bench, monkeypatch):
    steps = ["ingest", "regions", "events", "profiles"]
    monkeypatch.setattr("nextstay.night.runner.resolve_name", lambda name: fail if ".events." in name else id)
    with pytest.raises(NextstayError):
        run_steps(bench.warehouse, bench.run, Settings(), steps)
    stored = bench.warehouse.run(bench.run.run_id)
    assert (list(stored.steps), stored.failure) == (["given", "ingest", "regions"], "It saw given, ingest.")


def test_failure_stops_a_step_that_started_early_before_its_next_tasks(bench, monkeypatch):
    def waiting(job):
        assert job.is_abandoned.wait(60)
        job.map(id, [1])

    functions = {"ingest": id, "regions": fail, "events": waiting}
    monkeypatch.setattr("nextstay.night.runner.resolve_name", lambda name: functions[name.split(".")[1]])
    with pytest.raises(NextstayError, match="It saw"):
        run_steps(bench.warehouse, bench.run, Settings(), functions)
    assert not (bench.warehouse.step_folder(bench.run.fingerprint, "events") / "step.json").exists()


def test_failure_inside_spark_is_one_line_with_the_cause_and_no_address(bench, spark):
    def failing(job):
        job.map(lambda text: int(text), ["someone@example.org"])

    with pytest.raises(NextstayError) as error:
        bench.step("score", failing)
    assert str(error.value).startswith("The step score failed: invalid literal for int()")
    assert "someone" not in str(error.value) and "\n" not in str(error.value)


@pytest.mark.parametrize(
    "value", ["ann@example.org", "ann%40example.org", "ann@exam...", "ann@@mail", "ann=1@mail.org"]
)
def test_failure_shows_no_address_even_if_it_is_cut_short_or_mistyped(value):
    message = explain("ingest", f"java.lang.NumberFormatException: The value '{value}' is no number")
    assert "[email]" in message and "is no number" in message and "ann" not in message


def test_full_disk_gets_its_own_remedy():
    trace = "org.apache.spark.SparkException: Aborted\n\tat x\nCaused by: java.io.IOException: No space left on device"
    assert "No space left on device. Free some disk space" in explain("ingest", trace)


def test_missing_java_is_one_clear_line(night, tmp_path):
    arguments = ["run", "--input", night.input, "--warehouse", tmp_path, "--as-of", AS_OF]
    result = nextstay(*arguments, env=os.environ | {"JAVA_HOME": str(tmp_path / "none")})
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: Java was not found")
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("horizon_day = 3", "unknown key 'horizon_day'. Did you mean 'horizon_days'?"),
        ("[clusters]\ncount = 0", "clusters.count: Input should be greater than or equal to 1"),
        ("seed = ", "is not valid TOML"),
    ],
)
def test_bad_settings_name_the_file_and_the_key(tmp_path, text, message):
    path = tmp_path / "nextstay.toml"
    path.write_text(text)
    with pytest.raises(NextstayError) as error:
        load_settings(path)
    assert str(path) in str(error.value) and message in str(error.value)


def test_options_override_a_settings_file_saved_on_windows(tmp_path):
    path = tmp_path / "nextstay.toml"
    path.write_bytes("horizon_days = 30\r\nseed = 4\r\n".encode("utf-8-sig"))
    assert load_settings(path, horizon_days=60, seed=None) == Settings(horizon_days=60, seed=4)
