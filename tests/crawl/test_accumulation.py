"""Events over many crawls and two sources: updates, merging, take-downs, replays and what the night is given."""

import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import pyarrow.parquet as pq
import pytest

from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.settings import Settings
from nextstay.settings.base import validate
from nextstay.sources.crawl.store import crawled_inputs, last_good_events_crawl, taken_down_event_ids
from nextstay.warehouse.store import Warehouse
from tests.crawl.services import KEY, Show, shows


def test_nothing_is_configured_by_default(site):
    assert "No source of events, venues, artists is configured" in site.crawl()
    assert crawled_inputs(site.warehouse) == ({}, [])
    assert (taken_down_event_ids(site.warehouse), last_good_events_crawl(site.warehouse)) == ([], None)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"url": "https://events.example", "key_env": KEY}, "key_env must name"),
        ({"url": f"https://events.example?apikey={KEY}", "key_env": "A"}, "must not hold a key"),
        ({"url": "events.example", "key_env": "A"}, "starts with https://"),
        ({"url": "https://events.example?city=Leeds", "key_env": "A"}, "question mark"),
        ({"key_env": "A"}, "url is not"),
    ],
)
def test_mistaken_settings_are_refused_without_repeating_the_key(source, cause):
    with pytest.raises(NextstayError, match=cause) as failure:
        validate(Settings, {"crawl": {"ticketmaster": source}}, "settings.toml")
    assert KEY not in str(failure.value)


def test_source_without_its_key_is_not_called_and_the_other_still_is(site, ticketmaster, eventful):
    site.settings["ticketmaster.key_env"] = "NO_SUCH_VARIABLE"
    eventful.shows = [Show("a")]
    with pytest.raises(NextstayError, match="NO_SUCH_VARIABLE is not set"):
        site.crawl()
    assert (ticketmaster.calls, list(site.events())) == ([], ["a"])


def test_past_events_stay_and_later_ones_are_updated(site, ticketmaster, time):
    ticketmaster.shows = [Show("past", 1), Show("off", 10), Show("moved", 10)]
    site.crawl()
    time.go_to(days=5)
    ticketmaster.shows = [Show("off", 10, status="canceled"), Show("moved", 12), Show("new", 20)]
    site.crawl()
    assert [(row["event_id"], row["starts_at"].day, row["status"]) for row in site.rows("events")] == [
        ("moved", 13, "onsale"),
        ("new", 21, "onsale"),
        ("off", 11, "cancelled"),
        ("past", 2, "onsale"),
    ]


@pytest.mark.parametrize("left", [0, 4])
def test_empty_or_much_smaller_crawl_changes_nothing_until_it_is_accepted(site, ticketmaster, left):
    ticketmaster.shows = shows(10)
    site.crawl()
    good = site.rows("events")
    ticketmaster.shows = shows(10)[:left]

    with pytest.raises(NextstayError, match=f"found {left} where 10 are stored"):
        site.crawl()
    site.crawl("--replay")
    assert site.rows("events") == good
    assert "--accept-smaller" in site.warnings

    site.crawl("--accept-smaller")
    assert (list(site.events().values()).count("postponed"), site.warnings) == (10 - left, "")


def test_first_crawl_that_finds_nothing_is_a_failure(site, ticketmaster):
    with pytest.raises(NextstayError, match="no events at all"):
        site.crawl()
    assert last_good_events_crawl(site.warehouse) is None


def test_same_event_from_two_sources_becomes_one_and_its_neighbours_do_not(site, ticketmaster, eventful):
    near = (51.512, -0.121)
    ticketmaster.shows = [
        Show("t-spelling", 10, "Rovers v Wanderers"),
        Show("t-headliner", 11, "The Farewell Tour", acts=("Mira Sol",)),
        Show("t-untimed", 12, "Élan", hour=None),
        Show("t-evening", 13, "Cinderella"),
        Show("t-other-room", 14, "Comedy Night"),
        Show("t-parking", 15, "Parking: Mira Sol"),
        Show("t-other-town", 16, "Cinderella"),
        Show("t-early", 17, "Late Laughs", hour=19),
        Show("t-late", 17, "Late Laughs", hour=20),
    ]
    eventful.shows = [
        Show("e-spelling", 10, "Wanderers vs. Rovers", hour=19.5, venue="The Riverside", place=near),
        Show("e-headliner", 11, "An evening with Mira", acts=("Mira Sol",)),
        Show("e-untimed", 12, "Elan live"),
        Show("e-matinee", 13, "Cinderella", hour=14),
        Show("e-other-room", 14, "Jazz Night"),
        Show("e-show", 15, "Mira Sol"),
        Show("e-other-town", 16, "Cinderella", venue="Town Hall", place=(51.6, -0.12)),
        Show("e-late", 17, "Late Laughs", hour=20),
    ]
    site.crawl()
    assert set(site.events()) == {show.id for show in ticketmaster.shows} | {
        "e-matinee",
        "e-other-room",
        "e-show",
        "e-other-town",
    }
    assert site.events("starts_at")["t-untimed"] == datetime(2031, 3, 13, 20)


def test_merged_event_keeps_its_first_id_and_follows_the_source_that_knows_of_changes(site, ticketmaster, eventful):
    eventful.shows, ticketmaster.shows = [Show("e", title="Mira Sol")], [Show("other", 30)]
    site.crawl()
    ticketmaster.shows.append(Show("t", title="Mira Sol"))
    site.crawl()
    ticketmaster.shows[1] = replace(ticketmaster.shows[1], day=20, status="cancelled")
    site.crawl()
    assert site.events() == {"e": "cancelled", "other": "onsale"}
    assert site.events("starts_at")["e"].day == 21


def test_event_that_is_taken_down_stays_down_everywhere(site, ticketmaster, eventful, time):
    ticketmaster.shows, eventful.shows = [Show("t", title="Withdrawn Gala"), Show("kept", 30)], [Show("also", 40)]
    site.crawl()

    assert "No crawl has seen typo" in site.crawl("--take-down", "t", "--take-down", "typo")
    assert set(site.events()) == {"kept", "also"}

    # The other source lists it only now, under its own id.
    eventful.shows.append(Show("e", title="Withdrawn Gala"))
    site.crawl()
    site.crawl("--replay")
    assert set(site.events()) == {"kept", "also"}
    assert taken_down_event_ids(site.warehouse) == ["e", "t", "typo"]

    # The first raw replies are still kept, and the snapshots that a night may have been reading are not.
    time.go_to(days=5)
    site.crawl()
    assert site.warnings == ""
    assert len(list((site.warehouse.area("crawl") / "raw").iterdir())) == 6
    assert "Withdrawn" not in site.stored_text()


def test_replay_rebuilds_the_events_without_a_call_and_old_replies_undo_nothing(site, ticketmaster, time):
    ticketmaster.shows = [Show("gone"), Show("off"), Show("on")]
    site.crawl()
    time.go_to(days=1)
    ticketmaster.shows = [Show("off", status="cancelled"), Show("on")]
    site.crawl()
    expected, folder = {"gone": "postponed", "off": "cancelled", "on": "onsale"}, site.warehouse.area("crawl")

    (folder / "state.json").unlink()
    site.crawl("--replay")
    assert site.events() == expected

    shutil.rmtree(max((folder / "raw").iterdir()))
    site.crawl("--replay")
    assert (site.events(), len(ticketmaster.calls)) == (expected, 2)


def test_raw_replies_expire_and_their_events_do_not(site, ticketmaster, time):
    ticketmaster.shows = [Show("a")]
    site.crawl()
    time.go_to(days=8)
    site.settings.clear()
    site.crawl()
    assert list((site.warehouse.area("crawl") / "raw").iterdir()) == []
    assert list(site.events()) == ["a"]
    assert "last good crawl of ticketmaster was on 2031-03-01" in site.warnings


def test_night_can_read_its_snapshot_after_a_newer_crawl(site, ticketmaster, time):
    ticketmaster.shows = [Show("a", 100)]
    site.crawl()
    [first] = crawled_inputs(site.warehouse)[0]["events"]
    written = first.stat().st_mtime_ns
    time.go_to(days=30)
    site.crawl()
    assert crawled_inputs(site.warehouse) == ({"events": [first]}, [])

    ticketmaster.shows.append(Show("b", 100))
    site.crawl()
    assert (pq.read_table(first)["event_id"].to_pylist(), first.stat().st_mtime_ns) == (["a"], written)
    assert pq.read_schema(first).types == contract("events").arrow_schema.types
    assert last_good_events_crawl(site.warehouse).date() == time.now.date()


def test_night_does_not_import_the_crawler():
    check = "import sys, nextstay.sources.crawl.store; assert not {'httpx', 'duckdb', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_crawl_replay_and_take_down_in_a_bucket(site, ticketmaster, bucket):
    site.warehouse = Warehouse.create(bucket / "warehouse")
    ticketmaster.shows = [Show("kept", 10), Show("unwanted", 10)]
    site.crawl()
    site.crawl("--take-down", "unwanted")
    site.crawl("--replay")
    assert site.events("title")["kept"] and not site.events("title").get("unwanted")
    assert taken_down_event_ids(site.warehouse) == ["unwanted"]
