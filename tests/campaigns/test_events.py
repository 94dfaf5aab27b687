from datetime import UTC, datetime, time

import pytest

from nextstay.errors import NextstayError
from nextstay.sources.crawl import store
from tests.support.campaigns import day


@pytest.fixture
def group(group):
    """The stadium is near h1 and h6, and the smaller hall near h2, h3 and h7."""
    group.add_events(
        {"stadium": ["h1", "h6"], "hall": ["h2", "h3", "h7"]},
        [
            ("past", "stadium", -1),
            ("today", "stadium", 0),
            ("final", "stadium", 20),
            ("gig", "hall", 1),
            ("late_gig", "hall", 40),
        ],
    )
    group.tables["event_performers"] = [
        {"event_id": event, "performer": "The Newts"} for event in ("past", "final", "late_gig")
    ]
    return group


def packages(rows, slots=3):
    return {
        row["member_id"]: [
            (row[f"hotel_{n}_id"], row[f"event_{n}_title"]) for n in range(1, slots + 1) if row[f"hotel_{n}_id"]
        ]
        for row in rows
    }


def take_down(warehouse, *event_ids):
    with store.writing(warehouse) as crawl:
        crawl.state.taken_down = list(event_ids)
        crawl.commit()


def test_each_hotel_comes_with_the_members_own_event_or_else_its_biggest_coming_one(group):
    own = {"member_id": "m2", "approach": "hotel_centric", "rank": 1, "is_personal": True}
    group.tables["hotel_event_recommendations"] = [own | {"hotel_id": "h2", "event_id": "late_gig"}]
    rows = group.publish().export(kind="hotel_events", slots=4)
    assert packages(rows, 4)["m0"] == [("h1", "final"), ("h2", "gig"), ("h3", "gig"), ("h6", "final")]
    assert packages(rows)["m2"] == [("h1", "final"), ("h2", "late_gig"), ("h3", "gig")]
    assert (rows[0]["event_1_date"], rows[0]["event_1_venue"]) == (str(day(20)), "stadium")
    assert rows[0]["event_1_url"].startswith("https://example.org/final?utm_source=")


def test_an_event_that_passed_since_the_run_or_whose_hotel_will_have_closed_is_not_shown(group, set_today):
    group.hotels["h1"]["closed_on"] = day(20)
    group.publish()
    set_today(day(2))
    assert packages(group.export(on=2, kind="hotel_events"))["m0"] == [
        ("h2", "late_gig"),
        ("h3", "late_gig"),
        ("h6", "final"),
    ]


def test_a_performers_audience_is_chosen_by_taste_and_hotels_and_each_gets_one_event(group):
    group.chances = {("m1", "h6"): 0.3}
    group.likes = {("m2", "late_gig"): 0.8}
    rows = group.publish().export(kind="event", size=2, events={"performers": "the newts"})
    assert packages(rows) == {
        "m1": [("h6", "final"), ("h1", "final")],
        "m2": [("h2", "late_gig"), ("h3", "late_gig"), ("h7", "late_gig")],
    }
    assert rows[1]["hotel_1_reason"] == "Close to hall"


def test_with_no_event_named_it_is_the_biggest_and_a_past_one_is_refused(group):
    assert list(packages(group.publish().export(kind="event")).values()) == [[("h1", "final"), ("h6", "final")]]
    with pytest.raises(NextstayError, match="may be past, cancelled or taken down"):
        group.export(name="other", kind="event", events={"ids": "past"})
    assert "out of range: the events past." in str(
        group.preview(name="other", kind="event", events={"ids": ["past", "gig"]})
    )


def test_a_taken_down_event_leaves_a_repeated_export_and_new_ones_at_once(group):
    assert packages(group.publish().export(kind="hotel_events"))["m0"][0] == ("h1", "final")
    take_down(group.warehouse, "final")
    assert packages(group.export(kind="hotel_events"))["m0"] == [("h2", "gig"), ("h3", "gig")]
    assert "final" not in str(group.export(on=2, kind="hotel_events"))


def test_stale_events_stop_the_event_kinds_only(group):
    run, long_ago = group.publish().bench.run, datetime.combine(day(-8), time(), UTC)
    group.warehouse.save(run.model_copy(update={"events_written_at": long_ago}))
    (group.input / "events.csv").touch()  # No night has read it.
    with pytest.raises(NextstayError, match=r"The events file was written on .* over 7 days ago"):
        group.export(kind="event")

    group.warehouse.save(run.model_copy(update={"events_crawled_at": long_ago}))
    with pytest.raises(NextstayError, match="Events were last crawled"):
        group.export(kind="hotel_events")
    assert len(group.export()) == 3
