import json
from datetime import datetime

import pytest

from nextstay.errors import NextstayError
from nextstay.sources.crawl.store import last_good_events_crawl
from tests.crawl.services import Show, eventful_reply, shows, to_xml


@pytest.mark.parametrize("is_xml", [False, True])
def test_all_pages_are_read_and_a_last_page_of_one_event_too(site, eventful, is_xml):
    eventful.shows, eventful.is_xml = shows(201), is_xml
    site.crawl("events")
    assert set(site.events()) == {show.id for show in eventful.shows}
    assert [call["page_number"] for call in eventful.calls] == ["1", "2", "3"]


@pytest.mark.parametrize("is_xml", [False, True])
def test_error_sent_with_http_200_is_a_failure(site, eventful, monkeypatch, is_xml):
    monkeypatch.setenv("EVENTS_KEY", "AnExpiredKey")
    eventful.is_xml = is_xml
    with pytest.raises(NextstayError, match=r"Authentication Error.*KEY is not a valid"):
        site.crawl()
    assert "AnExpiredKey" not in site.stored_text()


def test_source_that_goes_blank_part_way_postpones_nothing(site, eventful):
    eventful.shows = shows(150)
    site.crawl()
    eventful.fault = lambda query: query["page_number"] == "2" and (200, {}, eventful_reply([]))
    with pytest.raises(NextstayError, match=r"(?s)no search was complete.*100 of 150 events"):
        site.crawl()
    assert list(site.events().values()) == [None] * 150


SAVED = eventful_reply(
    [Show("E0-1", title="Café & Co", acts=("Solo",)), Show("E0-2@2031031100", hour=None, acts=("One", "Two"))]
)


@pytest.mark.parametrize(
    "content",
    [json.dumps(SAVED).encode(), json.dumps(SAVED, indent=1).encode("utf-16"), b"\n" + to_xml(SAVED)],
    ids=["json", "utf-16", "xml"],
)
def test_saved_replies_give_the_same_rows_in_any_format(site, content):
    (site.folder / "saved.txt").write_bytes(content)
    site.crawl("--import", site.folder / "saved.txt")
    assert [(row["event_id"], row["title"], row["starts_at"], row["performers"]) for row in site.rows("events")] == [
        ("E0-1", "Café & Co", datetime(2031, 3, 11, 20), ["Solo"]),
        ("E0-2@2031031100", "Show E0-2@2031031100", datetime(2031, 3, 11), ["One", "Two"]),
    ]
    assert last_good_events_crawl(site.warehouse) is None


def test_older_saved_reply_does_not_undo_a_newer_one(site):
    for day, modified in [(20, "2031-02-01 00:00:00"), (10, "2031-01-01 00:00:00")]:
        (site.folder / "saved.json").write_text(json.dumps(eventful_reply([Show("a", day)], modified=modified)))
        site.crawl("--import", site.folder / "saved.json")
    assert site.events("starts_at") == {"a": datetime(2031, 3, 21, 20)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (to_xml(SAVED)[:-30], "not valid XML"),
        (b"<a>" * 5000 + b"</a>" * 5000, "not valid XML"),
        (b'{"page": {}}', "not a page of an Eventful search"),
        (b'<error string="Authentication Error"/>', "Authentication Error"),
        (b" " * (2**20 + 1), "over 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_file_is_named_and_nothing_is_imported(site, content, cause):
    site.settings["max_reply_mb"] = 1
    (saved := site.folder / "saved").mkdir()
    (saved / "a.json").write_text(json.dumps(SAVED))
    (saved / "b.XML").write_bytes(content)
    with pytest.raises(NextstayError, match=rf"b\.XML: .*{cause}"):
        site.crawl("--import", saved)
    assert site.rows("events") == []
