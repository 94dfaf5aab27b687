import json
import shutil
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import numpy as np
import pytest
from typer.testing import CliRunner

from nextstay.backtest.measures import calibration
from nextstay.cli import app
from nextstay.methods.models.registry import MODELS
from tests.support.warehouses import AS_OF

CUT = AS_OF - timedelta(90)


def backtest(folder, *arguments):
    (folder / "settings.toml").write_text("[clusters]\nmin_bookings = 1500\n[ranker]\nwindows = 1\n")
    options = ["--input", folder / "input", "--config", folder / "settings.toml", "--json", folder / "result.json"]
    printed = CliRunner().invoke(app, ["backtest", *map(str, [*options, *arguments])], catch_exceptions=False).stdout
    return json.loads((folder / "result.json").read_text()), printed


@pytest.fixture
def folder(night, tmp_path):
    (tmp_path / "input").mkdir()
    for table in ("bookings", "hotels", "members"):
        shutil.copy(night.input / f"{table}.csv", tmp_path / "input")
    return tmp_path


def test_time_split_reports_every_model_and_its_members_equal_a_plain_recount(night, folder):
    result, printed = backtest(folder, "--as-of", CUT)

    rows = {row["model"]: row for row in result["accuracy"] if (row["hotels"], row["group"]) == ("all", "all")}
    assert set(rows) | set(result["skipped"]) == {"ranker", "segments", *MODELS}
    assert result["skipped"]["cd"] == "check-ins" and "Skipped cd: no check-ins." in printed
    assert rows["ranker"]["against"]["own_history"]["gain"] == pytest.approx(
        rows["ranker"]["ndcg@10"] - rows["own_history"]["ndcg@10"]
    )
    assert result["local_against_global"] and len(result["ranker"]["calibration"]) == 10
    assert result["ranker"]["candidates_recall"] >= rows["ranker"]["recall@10"]

    cut, past, truth, weight = datetime.fromisoformat(str(CUT)), set(), defaultdict(set), defaultdict(Counter)
    for member, hotel, booked_at, cancelled_at, is_cancelled in night.query(
        "SELECT member_id, hotel_id, booked_at, cancelled_at, is_cancelled FROM bookings"
    ):
        if booked_at >= cut and not is_cancelled:
            truth[member].add(hotel)
        elif booked_at < cut and not (is_cancelled and cancelled_at < cut):
            past.add(member)
            weight[member][hotel] += 1
    tested = past & set(truth)
    assert result["members"] == len(tested)
    # "Own history" lists all of a rare member's hotels first, so it finds every repeat.
    repeats = [member for member in tested if truth[member] & set(weight[member]) and weight[member].total() <= 3]
    (rare,) = [
        r
        for r in result["accuracy"]
        if (r["model"], r["hotels"], r["group"]) == ("own_history", "repeat", "segment rare")
    ]
    assert (rare["members"], rare["recall@5"]) == (len(repeats), 1)


@pytest.mark.slow
def test_per_member_split_is_labelled_and_tests_everyone_with_two_stays(night, folder):
    result, printed = backtest(folder, "--as-of", AS_OF, "--split", "per-member")
    assert [(result["members"],)] == night.query("SELECT count(*) FROM member_profiles WHERE booking_count >= 2")
    assert "per-member 80/20 split" in printed


def test_calibration_sorts_rows_into_deciles():
    score = np.repeat(np.arange(10) / 10, 10)[::-1]
    deciles = calibration(np.arange(100), score, np.arange(100) < 5)
    assert [(round(decile.predicted, 1), decile.observed) for decile in deciles[-2:]] == [(0.8, 0), (0.9, 0.5)]
