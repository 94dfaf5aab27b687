"""A folder that gains a file each day: a later night parses only what changed, and gives what a first night would."""

import itertools
import random
from datetime import date, timedelta

import pytest

from nextstay.night.runner import run_steps
from nextstay.night.start import start_run
from nextstay.operations.forget import forget
from nextstay.settings import Settings
from nextstay.sources import joining, reader
from nextstay.steps.graph import NIGHT
from nextstay.warehouse.store import Warehouse

HEADER = "booking_id,member_id,hotel_id,booked_at,check_in,check_out,amount,cancelled_at\n"
FIRST_DAY = date(2026, 5, 1)


def day(number):
    return FIRST_DAY + timedelta(number)


class Site:
    def __init__(self, folder):
        self.folder, self.input, self.numbers = folder, folder / "input", itertools.count()
        self.warehouse, self.inputs = Warehouse.create(folder / "warehouse"), {"max_rejected_share": 1}
        self.write("hotels.csv", "hotel_id\nh1\nh2\n")
        self.write("members.csv", "member_id,merged_into\nm0,\nm1,\nm2,\n")
        for number in range(6):
            self.add_day(number)

    def write(self, name, text):
        (self.input / name).parent.mkdir(parents=True, exist_ok=True)
        (self.input / name).write_text(text)

    def add_day(self, number, more=""):
        # The last stay ends before it begins, which is noted, and h3 is no hotel.
        stays = [f"{day(30)},{day(31)}", f"{day(40)},{day(41)}", f"{day(50)},{day(49)}"]
        rows = [f"b{number}-{n},m{n},h{1 + (n + number) % 3},{day(number)},{stays[n]},{n}5.5,\n" for n in range(3)]
        self.write(f"bookings/{number:02}.csv", HEADER + "".join(rows) + more)
        searches = "".join(f"m{n},{day(number)},hotel,h1\n" for n in range(3))
        self.write(f"searches/{number:02}.csv", "member_id,searched_at,level,target\n" + searches)

    def ingest(self, as_of, warehouse=None):
        """All that the ingest gives."""
        warehouse, settings = warehouse or self.warehouse, Settings(inputs=self.inputs)
        run = start_run(warehouse, self.input, day(as_of), settings, None, ())
        run_steps(warehouse, run, settings, NIGHT.up_to("ingest"))
        record, tables = run.steps["ingest"], warehouse.tables(run)
        names = ("bookings", "searches", "members", "rejected_rows")
        return record.warnings, record.inputs, {name: tables.arrow(name).to_pylist() for name in names}

    def ingest_afresh(self, as_of):
        return self.ingest(as_of, Warehouse.create(self.folder / f"fresh {next(self.numbers)}"))

    def stored(self):
        return sorted(self.warehouse.area("parsed").glob("*"))


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(joining, "JOINED_BYTES", 0)
    return Site(tmp_path)


@pytest.fixture
def parsed(monkeypatch):
    """The daily files whose rows were validated."""
    files, validate = set(), reader.validate_rows

    def noting(batch, split, context, summary):
        files.update([split.file] if "/" in split.file else [])
        return validate(batch, split, context, summary)

    monkeypatch.setattr(reader, "validate_rows", noting)
    return files


def test_later_night_parses_only_new_and_changed_files_and_keeps_none_that_has_gone(site, parsed):
    site.ingest(6)
    assert len(parsed) == len(site.stored()) == 12
    parsed.clear()
    site.add_day(6)
    (site.input / "searches/00.csv").unlink()
    site.write("bookings/02.csv", (site.input / "bookings/02.csv").read_text().replace("15.5", "99.5"))
    site.write("members.csv", "member_id,merged_into\nm0,\nm1,m0\nm2,\n")
    later = site.ingest(7)
    assert parsed == {"bookings/02.csv", "bookings/06.csv", "searches/06.csv"} and len(site.stored()) == 13
    assert later == site.ingest_afresh(7)
    assert {row["member_id"] for row in later[2]["searches"]} == {"m0", "m2"}


def test_cancellation_that_one_night_must_not_know_counts_on_the_next_and_not_in_a_backfill(site):
    site.add_day(2, f"late,m0,h1,{day(2)},,,1,{day(6)}\n")
    for as_of, is_cancelled in ((6, False), (7, True), (8, True), (5, False)):
        bookings = site.ingest(as_of)[2]["bookings"]
        assert [row["is_cancelled"] for row in bookings if row["booking_id"] == "late"] == [is_cancelled]


def test_damaged_stored_rows_are_parsed_again(site):
    first = site.ingest(6)
    for number, path in enumerate(site.stored()):
        content = path.read_bytes()
        path.write_bytes(content[:100] + b"?" * 50 + content[150:] if number % 2 else content[:-9])
    assert site.ingest(7)[2] == first[2]


def test_erasure_deletes_the_stored_rows_and_a_later_night_leaves_the_member_out(site):
    site.ingest(6)
    forget(site.warehouse, ["m1"])
    assert site.stored() == []
    assert {row["member_id"] for row in site.ingest(7)[2]["bookings"]} == {"m0", "m2"}


def test_later_files_can_show_that_the_earlier_ones_have_the_month_first(site):
    site.write("bookings/slashes.csv", HEADER + "s1,m0,h1,04/03/2026,,,1,\n")
    for shown, booked_on in (("30/04/2026", date(2026, 3, 4)), ("04/30/2026", date(2026, 4, 3))):
        site.write("bookings/telling.csv", HEADER + f"s2,m0,h1,{shown},,,1,\n")
        [row] = [row for row in site.ingest(6)[2]["bookings"] if row["booking_id"] == "s1"]
        assert row["booked_at"].date() == booked_on


def test_after_any_changes_a_night_gives_what_a_first_night_would(site, monkeypatch):
    monkeypatch.setattr(joining, "JOINED_BYTES", 600)
    rng = random.Random(0)
    changes = [
        lambda: site.add_day(rng.randrange(9), f"b0-0,m0,h1,{day(0)},,,1,{day(rng.randrange(9))}\nbroken\n"),
        lambda: site.write("hotels.csv", "hotel_id\nh1\nh2\nh3\n"),
        lambda: site.write("place_aliases.csv", "alias,level,target\nh3,hotel,h1\n"),
        lambda: site.write("members.csv", "member_id,merged_into\nm0,m2\nm1,\nm2,\n"),
        lambda: site.inputs.update(time_zone="Asia/Tokyo"),
        lambda: (site.input / "bookings/01.csv").rename(site.input / "bookings/renamed.csv"),
    ]
    site.ingest(6)
    for change in [changes[0], changes[2], *changes[:2], *changes[3:]]:
        change()
        as_of = rng.randint(5, 9)
        assert site.ingest(as_of) == site.ingest_afresh(as_of)


def test_runs_of_small_files_stay_as_they_are_when_the_oldest_file_goes():
    from nextstay.sources.splits import Split

    splits = [Split(f"bookings/{day(number)}.csv", list, 1) for number in range(730)]
    before, after = ({(run.file, run.size) for run in joining.joined(each)} for each in (splits, splits[1:]))
    assert len(before) > 5 and len(after - before) == 1


def test_erased_member_whom_the_settings_still_name_is_not_stored_again(site):
    site.inputs |= {"people": ["m1", "m2"], "not_people": ["m0"]}
    site.ingest(6)
    forget(site.warehouse, ["m0", "m1"])
    site.ingest(7)
    [run] = site.warehouse.runs()
    assert (run.settings["inputs"]["people"], run.settings["inputs"]["not_people"]) == (["m2"], [])
