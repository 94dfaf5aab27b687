import itertools

import numpy as np
import pytest

from nextstay.methods.events.performers import Billing, find_performers

ARTISTS = ["Ada Quill", "The Tin Owls", "Marrow", "Moss, Fern & Ivy", "Moss", "Zoë Brück", "Owl vs Lark", "Chicago"]
EVERYDAY = ["Live", "Tour", "Christmas", "The Show", "Night", "Special Guest", "World", "Friday", "2026"]


def performers(title, artists=ARTISTS, **columns):
    return find_performers([Billing(title, **columns)], artists)[0]


@pytest.mark.parametrize("padding", [[], EVERYDAY], ids=["plain", "padded"])
@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("ADA QUILL", ["Ada Quill"]),
        ("Ada Quill's Christmas Night", ["Ada Quill"]),
        ("Live: Marrow - World Tour 2026", ["Marrow"]),
        ("Marrow: World Edition", ["Marrow"]),
        ("Christmas with Zoe Bruck", ["Zoë Brück"]),
        ("Friday Night Live - Tin Owls", ["The Tin Owls"]),
        ("Marrow Hollow Bones w/ Ada Quill", ["Marrow", "Ada Quill"]),
        ("Moss, Fern and Ivy: The Show", ["Moss, Fern & Ivy"]),
        ("Marrow with special guest Moss", ["Marrow", "Moss"]),
        ("Ada Quill - The Marrow Tour", ["Ada Quill"]),
        ("Bone Marrow Donors' Evening", []),
        ("Marrowbone Mossy Quill", []),
        ("Christmas Market", []),
        ("Owl vs Lark", ["Owl vs Lark"]),
        ("Marrow Vs Moss UK Tour 2026", ["Marrow", "Moss"]),
        ("", []),
    ],
)
def test_artists_are_found_whatever_everyday_words_the_list_holds(title, expected, padding):
    assert performers(title, ARTISTS + padding) == expected


@pytest.mark.parametrize(
    "separator", [", ", " + ", " & ", " / ", "/", " x ", " with ", " w/ ", " feat. ", " and ", " | ", " - ", " • "]
)
def test_every_act_of_a_bill_is_found_in_order(separator):
    for bill in itertools.permutations(["Marrow", "The Tin Owls", "Moss", "Ada Quill"]):
        assert performers(separator.join(bill), ARTISTS + EVERYDAY) == list(bill)


def test_a_band_with_an_everyday_name_is_found_where_it_is_billed():
    artists = ARTISTS + EVERYDAY
    assert performers("Live - Copper Tour", artists) == ["Live"]
    assert performers("Marrow, Live & Moss", artists) == ["Marrow", "Live", "Moss"]
    assert performers("Marrow Live", artists) == ["Marrow"]


def test_the_titles_show_which_names_are_common_words():
    titles = ["Blues Gala: Marrow", "Delta Blues", "Old Blues Men", "Some Blues", "Blues + Moss"]
    found = find_performers([Billing(title) for title in titles], ["Blues", "Marrow", "Moss"])
    assert found == [["Marrow"], [], [], [], ["Blues", "Moss"]]


def test_a_hundred_thousand_other_names_change_nothing():
    letters = np.random.default_rng(0).choice(list("abcdefghiklmnorstu"), (100_000, 7))
    assert performers("Marrow + Ada Quill Live", ARTISTS + ["".join(row) for row in letters]) == ["Marrow", "Ada Quill"]


@pytest.mark.parametrize("word", ["vs", "vs.", "VS", "v", "v.", "versus", "contre", "gegen", "contra", "tegen"])
def test_teams_stand_on_both_sides_of_vs(word):
    title = f"Cup 2026/27: Chicago Herons {word} Eastby 04 (Final)"
    assert performers(title) == ["Chicago Herons", "Eastby 04"]


@pytest.mark.parametrize(
    ("title", "category", "expected"),
    [
        ("Northam - Eastby", "Sports", ["Northam", "Eastby"]),
        ("Northam - Eastby", "Theatre", []),
        ("Harvest Cup Day - The Terrace", "Sports", []),
        ("Northam (Wales) v Eastby Tickets", None, ["Northam", "Eastby"]),
        ("USA vs Australia", None, ["USA", "Australia"]),
        ("Henry V Live", None, []),
    ],
)
def test_other_separators_need_evidence_of_a_match(title, category, expected):
    assert performers(title, category=category) == expected


def test_teams_known_from_other_titles_keep_one_spelling():
    titles = ["Northam FC vs Eastby", "EASTBY - Northam"]
    assert find_performers([Billing(title) for title in titles], []) == [["Northam", "Eastby"], ["Eastby", "Northam"]]


def test_the_source_s_own_performers_win():
    assert performers("Marrow", listed=[" Pim Vale", "", None, "PIM VALE", "Moss"]) == ["Pim Vale", "Moss"]


def test_the_event_s_city_is_not_a_second_act():
    assert performers("Marrow - Chicago", city="Chicago") == ["Marrow"]
    assert performers("Marrow - Chicago", city="Denver") == ["Marrow", "Chicago"]
