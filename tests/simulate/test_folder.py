import csv
from datetime import date

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from nextstay.cli.simulate import app
from nextstay.errors import NextstayError
from nextstay.simulate.folder import simulate

AS_OF = date(2026, 6, 1)


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_seed_decides_every_byte(tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        simulate(tmp_path / name, 100, AS_OF, seed)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert contents(tmp_path / "a")["bookings.csv"] != contents(tmp_path / "c")["bookings.csv"]


def test_another_format_replaces_the_earlier_files_with_the_same_rows(tmp_path):
    counts = simulate(tmp_path, 100, AS_OF)
    with (tmp_path / "hotels.csv").open(encoding="utf-8", newline="") as file:
        as_text = [(row["name"], row["amenities"]) for row in csv.DictReader(file)]
    assert list(simulate(tmp_path, 100, AS_OF, format="parquet").values()) == list(counts.values())
    assert not list(tmp_path.glob("*.csv"))
    rows = pq.read_table(tmp_path / "hotels.parquet").to_pylist()
    assert [(row["name"], ";".join(row["amenities"])) for row in rows] == as_text


@pytest.mark.parametrize("name", ["bookings.csv", "notes.txt", "truth/mine.parquet", "searches/monday.csv"])
@pytest.mark.parametrize("was_simulated", [False, True])
def test_someones_own_file_stops_the_simulation_and_is_kept(tmp_path, name, was_simulated):
    if was_simulated:
        simulate(tmp_path, 10, AS_OF)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("real data")
    before = contents(tmp_path)
    with pytest.raises(NextstayError, match=f"holds {name}, which the simulator did not write"):
        simulate(tmp_path, 20, AS_OF)
    assert contents(tmp_path) == before


def test_an_interrupted_simulation_leaves_the_earlier_one(tmp_path, monkeypatch):
    simulate(tmp_path, 10, AS_OF)
    before = contents(tmp_path)

    def fill_the_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("nextstay.simulate.tables.bookings_table", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        simulate(tmp_path, 20, AS_OF)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("seed", range(12))
def test_the_smallest_groups_can_be_simulated(tmp_path, seed):
    members = 1 + seed % 3
    assert simulate(tmp_path, members, AS_OF, seed, hotels=10, skew=seed % 2 == 1)["members.csv"] == members


@pytest.mark.parametrize("change", [{"members": 0}, {"members": 10**9}, {"hotels": 3}, {"seed": -1}])
def test_an_option_out_of_range_is_refused_by_name(tmp_path, change):
    with pytest.raises(NextstayError, match=f"--{next(iter(change))} must be from"):
        simulate(tmp_path, **{"members": 10, "as_of": AS_OF} | change)


def test_the_command_lists_what_it_wrote(tmp_path):
    options = ["--members", "50", "--out", str(tmp_path), "--as-of", "2026-06-01", "--hotels", "12"]
    result = CliRunner().invoke(app, [*options, "--format", "parquet"])
    assert f"12  {tmp_path / 'hotels.parquet'}" in result.stdout
    assert pq.read_metadata(tmp_path / "members.parquet").num_rows == 50
