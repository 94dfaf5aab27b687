"""Email events from a sync, the input and the tools' exports, and what they do to lists."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from zipfile import ZipFile

import pytest

from nextstay.errors import NextstayError
from nextstay.sources.email_events.read import Reader
from nextstay.sources.email_events.store import Stored
from nextstay.steps.profiles.step import profile_members
from nextstay.warehouse import optouts
from tests.support.campaigns import Group, day, write_csv
from tests.support.email_events import event, stored, sync


def test_events_are_stored_once_under_ids_and_no_address_is_kept(group):
    group.publish()
    events = [
        event("M0@Example.com", "sent", campaign="to m0@example.com"),
        event("m1", "click", url="https://m1@example.com@shop.example/u/m1%40example.com?e=m1@example.com"),
        event("stranger@example.com", "click"),
    ]
    assert sync(group, *events) == Stored(new=2, unmatched=1)
    assert sync(group, *events, events[0]) == Stored(known=3, unmatched=1)
    assert stored(group, "member_id, type, campaign, url") == [
        ("m0", "sent", "to [email]", None),
        ("m1", "click", None, "https://shop.example"),
    ]
    assert "shop.example" in group.command("sql", "FROM email_events", "--format", "csv")


def test_only_hard_bounces_complaints_and_unsubscribes_stop_mail_also_for_strangers(group):
    group.members = {f"m{n}": {"email": f"m{n}@example.com", "email_consent": "yes"} for n in range(6)}
    group.publish()
    kinds = ["unsubscribe", "bounce", "complaint", "soft_bounce", "click"]
    events = [event(f"m{n}@example.com", kind) for n, kind in enumerate(kinds)]
    assert sync(group, *events, event("later@example.com", "unsubscribe")).optouts == 4
    group.members["m5"]["email"] = "later@example.com"
    group.write_members()
    assert group.mailed() == ["m3", "m4"]


def test_a_click_is_tied_to_its_send_slot_and_hotel_and_a_scanner_s_is_set_apart(group):
    first, *_ = group.publish().export(slots=3, rotate_days=0)
    group.export(on=2, slots=3, rotate_days=0)
    links = [first[f"hotel_{slot}_url"] for slot in (1, 2, 3)]
    sync(group, event("m0", "click", 1, url=links[1]), event("m2", "click", url=links[0], is_scanner=True))
    sync(group, event("m1", "click", url=links[0]), event("m1", "click", seconds=1, url=links[1]))
    sync(group, event("m1", "click", seconds=2, url=links[2]), event("m1", "click", seconds=900, url=links[2]))
    [(send_id,)] = group.ledger(f"SELECT send_id FROM ledger_sends WHERE send_date = '{day(0)}'")
    assert stored(group, f"member_id, send_id = '{send_id}', slot, hotel_id, is_scanner") == [
        ("m0", True, 2, "h1", False),
        ("m1", True, 1, "h0", True),
        ("m1", True, 2, "h1", True),
        ("m1", True, 3, "h2", False),
        ("m1", True, 3, "h2", True),
        ("m2", True, 1, "h0", True),
    ]


def test_forget_erases_events_and_they_do_not_come_back(group):
    group.publish()
    events = [event("m0@example.com", "click"), event("m0", "sent"), event("m1", "click")]
    sync(group, *events)
    group.command("forget", "m0")
    assert stored(group, "member_id") == [("m1",)]
    assert sync(group, *events).new == 0


def put(group, files):
    for name, text in files.items():
        (path := group.input / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def salesforce(group):
    """Its clock is six hours behind UTC."""
    start = "ClientID,SendID,SubscriberKey,EmailAddress,EventDate,EventType"
    with ZipFile(group.input / "email_events.zip", "w") as archive:
        archive.writestr("SendJobs.csv", "ClientID,SendID,Subject\n1,7,Hello\n")
        archive.writestr("Opens.csv", f"{start}\n1,7,m0,m0@example.com,5/30/2026 3:00:00 AM,Open\n")
        archive.writestr(
            "Clicks.csv", f"{start},URL\n1,7,0031x,m0@example.com,5/30/2026 3:00:00 AM,Click,https://a.example/\n"
        )
        archive.writestr("Unsubs.csv", f"{start}\n1,7,m1@example.com,m1@example.com,5/30/2026 3:00:00 AM,Unsubscribe\n")
        rows = [f"1,7,m{n},m{n}@example.com,5/30/2026 3:00:00 AM,Bounce,{kind} bounce" for n, kind in BOUNCES]
        archive.writestr("Bounces.csv", "\n".join([f"{start},BounceCategory", *rows]))


def braze(group):
    tables = {"CLICK": 0, "OPEN": 0, "UNSUBSCRIBE": 1, "BOUNCE": 2, "SOFTBOUNCE": 3}
    for table, n in tables.items():
        row = {"user_id": "5e1f", "external_user_id": f"m{n}", "email_address": f"m{n}@example.com", "time": 1780131600}
        put(group, {f"email_events/USERS_MESSAGES_EMAIL_{table}_SHARED.json": json.dumps(row)})


def klaviyo(group):
    rows = [(0, "Clicked Email", ""), (0, "Opened Email", ""), (0, "Unsubscribed from SMS Marketing", "")]
    rows += [(1, "Unsubscribed from Email Marketing", ""), *((n, "Bounced Email", kind) for n, kind in BOUNCES)]
    lines = [f"2026-05-30T11:00:00+02:00,m{n}@example.com,{metric},{kind},false" for n, metric, kind in rows]
    put(group, {"email_events.csv": "\n".join(["Date,Email,Metric,Bounce Type,Bot Click", *lines])})


def mailchimp(group):
    folders = {"clicks": 0, "opens": 0, "unsubscribes": 1, "hard_bounces": 2, "soft_bounces": 3}
    text = "Timestamp,Email\n2026-05-30 09:00:00,m{}@example.com\n".format
    put(group, {f"email_events/{folder}/42_no-more-spam.csv": text(n) for folder, n in folders.items()})


BOUNCES = [(2, "Hard"), (3, "Soft")]


@pytest.mark.parametrize("export_of", [salesforce, braze, klaviyo, mailchimp])
def test_each_tool_s_export_gives_the_same_events_and_the_next_list_heeds_them(group, export_of):
    group.members = Group(group.root, members=4).members
    export_of(group.publish())
    assert group.mailed() == ["m0", "m3"]
    kinds = enumerate(["click", "unsubscribe", "bounce", "soft_bounce"])
    assert stored(group, "member_id, type, occurred_at") == [(f"m{n}", k, datetime(2026, 5, 30, 9)) for n, k in kinds]


def test_a_file_is_read_once_and_its_events_outlive_it(group, monkeypatch):
    write_csv(file := group.publish().input / "email_events.csv", [event("m0", "unsubscribe"), event("m1", "click")])
    assert group.mailed() == ["m1", "m2"]
    with monkeypatch.context() as patch:
        patch.setattr(Reader, "read_file", None)
        assert group.mailed() == ["m1", "m2"]
    write_csv(file, [event("m2", "complaint")])
    assert group.mailed() == ["m1"]
    assert stored(group, "member_id") == [("m0",), ("m1",), ("m2",)]


def test_a_file_that_may_hide_an_opt_out_stops_exports_and_an_unclear_date_hides_none(group, caplog):
    put(group.publish(), {"email_events.csv": "email,occurred_at\nm0@example.com,2026-05-30\n"})
    with pytest.raises(NextstayError, match="do not say what happened"):
        group.export()
    rows = "m0@example.com,unsubscribe,05/06/2026\nm1@example.com,Abmeldung,05/06/2026\n"
    put(group, {"email_events.csv": f"email,type,occurred_at\n{rows}"})
    assert group.mailed() == ["m1", "m2"]
    assert "which part is the day" in caplog.text and "'Abmeldung' are left out" in caplog.text


def test_events_come_from_a_query(group, monkeypatch):
    with closing(sqlite3.connect(path := group.root / "tool.db")) as db:
        db.executescript("CREATE TABLE log AS SELECT 'm0@example.com' AS email, 'bounce' AS type, '2026-05-30' AS day")
    monkeypatch.setenv("TOOL", f"sqlite:///{path}")
    query = {"connection": "TOOL", "query": "SELECT email, type, day AS occurred_at FROM log"}
    group.settings = {"inputs": {"tables": {"email_events": query}}}
    assert group.publish().mailed() == ["m1", "m2"]
    assert stored(group, "member_id, type, source") == [("m0", "bounce", "the query of email_events")]
    assert "example.com" not in str(optouts.read(group.warehouse).rows.to_pylist())


def test_a_click_on_a_hotel_counts_as_a_look_at_it(group):
    link = group.publish().export()[0]["hotel_2_url"]
    clicks = [event("m0", "click", url=link), event("m1", "click", url=link, is_scanner=True)]
    sync(group, *clicks, event("m2", "click", 3, url=link))  # After the night's date.
    group.tables["searches"] = [
        {"member_id": "m9", "searched_at": clicks[0]["occurred_at"], "level": "hotel", "target": "h1"}
    ]
    group.publish(day(2)).bench.step("profiles", profile_members)
    clicked, looked = group.bench.rows("member_searches")
    assert clicked == looked | {"member_id": "m0"}


def test_a_file_whose_name_would_suppress_everyone_stops_exports_and_stores_nothing(group):
    group.members = Group(group.root, members=30).members
    rows = [{"member_id": member, "occurred_at": f"{day(-20)} 08:00"} for member in group.members]
    write_csv(file := group.publish().input / "email_events" / "Bounce-back offer.csv", rows)
    with pytest.raises(NextstayError, match="email_events would stop all email to 30 of the 30"):
        group.mailed()
    file.rename(file.with_name("sent.csv"))
    assert len(group.mailed()) == 30 and {kind for (kind,) in stored(group, "type")} == {"sent"}
