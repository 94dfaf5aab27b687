"""The bookings here have no stay dates, so the step ends before it needs Spark."""

import pytest

from nextstay.scoring.context.events import load_events
from nextstay.settings import Settings
from nextstay.steps.events.step import link_events
from tests.support.events import KM, event, hotels, venue
from tests.support.warehouses import Bench

BOWL = venue("Harrowgate")


def run(bench, events, venues=(BOWL,), **settings):
    bench.put("hotels", hotels(("h", 50 + KM, 8.0)))
    bench.put("events", list(events))
    bench.put("venues", list(venues))
    return bench.step("events", link_events, Settings(events=settings))


def kept(bench):
    return [row["event_id"] for row in bench.rows("major_events")]


def test_only_events_at_major_venues_are_kept(bench):
    venues = [
        venue("Big Bowl", capacity=5000),
        venue("Famous Rooms", capacity=900, language_count=10),
        venue("Corner Club", capacity=4999, language_count=9),
        venue("Unsized Shed", capacity=None),
    ]
    record = run(bench, [event(place["name"], "Show", place) for place in [*venues, venue("Unlisted")]], venues)
    assert bench.rows("major_events", "event_index", "event_id") == [(0, "Big Bowl"), (1, "Famous Rooms")]
    assert record.skipped == {"event profiles": "stay dates"}


def test_called_off_events_and_extras_are_dropped(bench):
    listings = [
        ("on", "Marrow", "onsale"),
        ("moved", "Marrow", "rescheduled"),
        ("park", "Hyde Park Suite No. 2", None),
        ("band", "Neon Hotel Tickets", None),
        ("lot", "Parking Lot Party", None),
        *[(status, "Marrow", status) for status in ["cancelled", "Canceled", "POSTPONED", "EventCancelled", "Annulé"]],
        *[
            (title, title, None)
            for title in [
                "*CANCELED* Marrow",
                "Marrow - Postponed",
                "Parking permit Marrow",
                "Marrow | VIP Packages",
                "Marrow Ticket + Hotel Deals",
                "Marrow | VIP",
                "RV Pass",
                "Ground Tour",
            ]
        ],
        ("down", "Marrow", None),
    ]
    bench.run.taken_down_events = ["down"]
    events = [event(name, title, BOWL, offset, status=status) for offset, (name, title, status) in enumerate(listings)]
    run(bench, events, excluded_title_words=["ground tour"])
    assert kept(bench) == ["band", "lot", "moved", "on", "park"]


def test_an_event_that_two_sources_list_counts_once(bench):
    bench.put("artists", [{"name": "Ada Quill"}])
    respelled = venue("Harrowgate Stadium", 50 + 0.1 * KM, capacity=None, language_count=30)
    bench.run.taken_down_events = ["5-file"]
    events = [
        event("1-file", "Ada Quill", BOWL, 1, hour=0),
        event("1-crawl", "ADA QUILL: Paper Tour", respelled, 1),
        event("2-file", "Northam v Eastby", BOWL, 2),
        event("2-web", "Eastby FC vs. Northam", respelled, 2, url="https://example.org/2"),
        event("3-matinee", "Ice Gala", BOWL, 3, hour=14),
        event("3-evening", "Ice Gala", BOWL, 3),
        event("4-file", "Ice Gala", BOWL, 4),
        event("4-crawl", "Ice Gala", respelled, 4, status="cancelled"),
        event("5-file", "Ice Gala", BOWL, 5),
        event("5-crawl", "Ice Gala", respelled, 5),
        event("6-show", "Ada Quill", BOWL, 6),
        event("6-parking", "Ada Quill - Parking", BOWL, 6, status="cancelled"),
    ]
    run(bench, events, [BOWL, respelled])
    assert kept(bench) == ["1-crawl", "2-web", "3-evening", "3-matinee", "6-show"]
    assert bench.rows("major_venues", "name", "capacity", "language_count") == [("Harrowgate", 20_000, 30)]
    assert bench.rows("event_performers", "event_id", "position", "performer") == [
        ("1-crawl", 1, "Ada Quill"),
        ("2-web", 1, "Eastby"),
        ("2-web", 2, "Northam"),
        ("6-show", 1, "Ada Quill"),
    ]


def test_a_venue_keeps_its_id_when_its_spelling_and_coordinates_change(bench):
    run(bench, [event("e", "Show", BOWL)])
    bench.publish()
    later = Bench(bench.warehouse.root, run_id="second")
    moved, new = venue("Harrowgate Stadium", 50.001), venue("Abbey Hall")
    run(later, [event("e", "Show", moved), event("f", "Show", new)], [new, moved])
    ids = dict(later.rows("major_events", "event_id", "venue_id"))
    assert ids["e"] == bench.rows("major_venues")[0]["venue_id"] != ids["f"]


def test_without_a_venues_table_a_short_list_of_events_is_taken_as_major(bench):
    nowhere = venue("Somewhere", None, None)
    events = [event("a", "A", BOWL), event("b", "B", venue("Harrowgate Stadium")), event("c", "C", nowhere)]
    record = run(bench, events, [])
    assert kept(bench) == ["a", "b"]
    assert len(bench.rows("major_venues")) == 1
    assert record.skipped["choosing major venues"] == "venues"


@pytest.mark.parametrize(
    ("events", "venues", "lack"),
    [
        ([], [BOWL], "events"),
        ([event("a", "A", BOWL), event("b", "B", BOWL)], [], "venues"),
        ([event("a", "A", venue("Somewhere", None, None))], [], "events at major venues"),
        ([event("a", "A", BOWL)], [venue("Elsewhere", 10.0)], "events at major venues"),
        ([event("a", "A", BOWL, status="cancelled")], [BOWL], "events at major venues"),
    ],
)
def test_the_step_says_what_it_lacks(bench, events, venues, lack):
    assert run(bench, events, venues, max_events_without_venues=1).skipped["events"] == lack
    assert load_events(bench.tables) is None
