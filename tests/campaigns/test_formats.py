import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextstay.campaigns import reasons, rows
from nextstay.campaigns.cells import link_cell, text_cell
from nextstay.campaigns.formats import FORMATS
from nextstay.errors import NextstayError
from tests.support.campaigns import Group

GENERIC, BRAZE = FORMATS["generic"], FORMATS["braze"]
TAGS = {"utm_source": "nextstay", "utm_campaign": "été & co"}
TAGGED = "utm_source=nextstay&utm_campaign=%C3%A9t%C3%A9%20%26%20co"


@pytest.mark.parametrize(
    ("text", "generic", "braze"),
    [
        ("Saint-Jean, 4*", "Saint-Jean, 4*", "Saint-Jean, 4*"),
        (' \t=+HYPERLINK("x")', 'HYPERLINK("x")', "HYPERLINK(”x”)"),
        ("Spa;=1+1\r\n<b>", "Spa; 1+1 <b>", "Spa; 1+1 ‹b›"),
        ("@-", None, None),
        ("é" * 200, "é" * 200, "é" * 126 + "…"),
    ],
)
def test_text_stays_text(text, generic, braze):
    assert (text_cell(text, GENERIC), text_cell(text, BRAZE)) == (generic, braze)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text("=+-@\t\r\n\0 \"';,aé＝\u2028") | st.text(max_size=300))
def test_no_cell_is_a_formula_or_past_the_tools_limits(text):
    for cell in filter(None, [text_cell(text, BRAZE), link_cell(f"https://example.com/{text}", TAGS, BRAZE)]):
        assert not any(part.strip().startswith(tuple("=+-@")) for part in cell.split(";"))
        assert len(cell.encode()) <= 255
        assert len(cell.splitlines()) == 1
        assert not set(cell) & set('"<>\0')


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://example.com/a?x=%20&utm_source=old&y#top", f"https://example.com/a?x=%20&y&{TAGGED}#top"),
        ('www.example.com/é "a"', f"https://www.example.com/%C3%A9%20%22a%22?{TAGGED}"),
        ("https://example.com/" + "a" * 230, "https://example.com/" + "a" * 230),
        ("https://example.com/" + "a" * 240, None),
        ("javascript:alert(1)", None),
        ("https://[oops", None),
        (None, None),
    ],
)
def test_links_keep_their_query_and_are_never_cut(url, link):
    assert link_cell(url, TAGS, BRAZE) == link


def test_every_reason_has_french_with_the_same_detail():
    english, french = (
        {code: "{detail}" in text for code, text in reasons.BUILT_IN[name].items()} for name in ("en", "fr")
    )
    assert english == french


def test_reasons_are_in_the_members_language_and_can_be_reworded(group):
    languages = ["FR", "fr_CA", "French", "de", "it", None]
    group.members = Group(group.root, members=6).members
    for member, language in zip(group.members.values(), languages, strict=True):
        member["language"] = language
    group.settings = {"campaigns": {"reasons": {"de": {"popular": "Beliebt"}, "en": {"popular": "Liked"}}}}
    found = group.publish().export(reasons={"fr-CA": {"popular": "Un favori"}, "English": {"popular": "Loved"}})
    french = "Apprécié de nos membres"
    assert [row["hotel_1_reason"] for row in found] == [french, "Un favori", french, "Beliebt", "Loved", "Loved"]


def test_the_generic_format(group):
    group.hotels["h0"]["name"] = 'The "Ritz", Paris'
    group.publish().export(slots=2, hotels={"ids": "h0"}, links={"utm_source": "club"})
    link = "https://example.com/h0?utm_source=club&utm_medium=email&utm_campaign=spring&utm_content=hotel_1"
    assert group.exported.files[0].read_bytes().decode().split("\n")[:2] == [
        "member_id,email,hotel_1_id,hotel_1_name,hotel_1_url,hotel_1_reason,hotel_2_id,hotel_2_name,hotel_2_url,hotel_2_reason",
        f'm0,m0@example.com,h0,"The ""Ritz"", Paris",{link},Popular with our members,,,,',
    ]


def test_a_tool_gets_no_blank_cell_that_would_keep_the_last_campaigns_hotel(group):
    del group.hotels["h0"]["url"]
    [row, *_] = group.publish().export(format="klaviyo", slots=2, hotels={"ids": "h0"})
    assert list(row.values()) == [
        "m0@example.com",
        "m0",
        "h0",
        "Hotel 0",
        "none",
        "Popular with our members",
        *["none"] * 4,
        "1",
        "0",
    ]


def test_a_long_list_is_split_into_full_files_and_old_parts_do_not_linger(group, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_MEMBERS", 7)
    group.members = Group(group.root, members=40).members
    split = group.publish().export(format="salesforce", max_file_mb=0.005)
    files = json.loads(next(group.out.glob("*.json")).read_text())["files"]
    contents = [(group.out / file["name"]).read_bytes() for file in files]
    assert [hashlib.sha256(content).hexdigest() for content in contents] == [file["sha256"] for file in files]
    assert [file["rows"] for file in files] == [11, 11, 11, 7]
    assert all(4500 < len(content) <= 5000 for content in contents[:-1])

    assert group.export(format="salesforce") == split
    assert len(list(group.out.iterdir())) == 2


def test_a_list_that_cannot_be_written_is_not_counted(group):
    with pytest.raises(NextstayError, match="too small for one row"):
        group.publish().export(slots=8, max_file_mb=0.001)
    assert group.ledger("FROM ledger_sends") == list(group.out.iterdir()) == []


def test_two_lines_suffice_with_no_names_links_or_suppressions_and_fewer_hotels_than_slots(group):
    group.hotels = {"h0": {}, "h1": {}}
    assert group.publish().preview().short_lists == 3
    cells = [cell for name, cell in group.export()[0].items() if not name.endswith("reason")]
    assert cells == ["m0", "m0@example.com", "h0", "h0", "", "h1", "h1", "", "", "", ""]
