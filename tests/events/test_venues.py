import pandas as pd
import pytest

from nextstay.methods.events.venues import match_venues
from tests.support.events import KM, venue


def matched(name, known, km=0.02, city=None):
    place = {"latitude": None, "longitude": None} if km is None else {"latitude": 50 + km * KM, "longitude": 8.0}
    (row,) = match_venues(pd.DataFrame([{"name": name, "city": city} | place]), pd.DataFrame(known), 2.0)
    return row


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("Harrowgate Stadium", "Harrowgate"),
        ("St Anne's Stadium", "St. Anne’s Stadium"),
        ("Saint Annes", "St. Anne's Stadium"),
        ("The Town Ground", "Town Ground"),
        ("Stadium xy", "Stadium XY"),
        ("Stade Vélin", "Velin Stadium"),
        ("Lumen Theater", "Lumen Theatre"),
        ("Harrowgate Stadium, Northam", "Harrowgate"),
        ("Lumen Arena Northam", "Lumen Arena"),
        ("Lumen Arena at the Docks", "Lumen Arena"),
        ("Acme Camp Vell", "Camp Vell"),
        ("Harowgate Stadium", "Harrowgate Stadium"),
        ("Elinr Arena", "Elinor Arena"),
        ("The Arena", "Arena"),
    ],
)
def test_spellings_of_one_venue_match(name, known):
    assert matched(name, [venue(known)], city="Northam") == 0


@pytest.mark.parametrize(
    ("name", "known", "km"),
    [
        ("Harrowgate Stadium", "Harrowgate Stadium", 290),
        ("Harrowgate Stadium", "Harrowgate Stadium", 2.1),
        ("Abbey Ground", "Northam Stadium", 0.02),
        ("Meadow Lane", "Meadow Park", 0.02),
        ("Harrowgate Arena", "Harrowgate Stadium", 0.02),
        ("Harrowgate Arena", "Harrowgate", 0.33),
        ("Harrowgate Hotel", "Harrowgate", 0.02),
        ("Old Harrow Cricket Ground", "Old Harrow", 0.2),
        ("The Theater at Union Garden", "Union Garden", 0.0),
        ("Exhibition Hall A", "Exhibition Hall B", 0.02),
        ("Studio54", "Studio55", 0.02),
        ("The Stadium", "The Arena", 0.02),
    ],
)
def test_far_namesakes_and_neighbours_of_another_name_do_not(name, known, km):
    assert matched(name, [venue(known)], km) == -1


def test_the_better_name_beats_the_nearer_venue():
    known = [venue("Harrowgate"), venue("Harrowgate Arena", 50 + 0.4 * KM)]
    assert matched("Harrowgate Arena", known) == 1


def test_venues_match_across_the_date_line():
    mention = pd.DataFrame([venue("Reef Park", -16.8, 179.999, city=None)])
    assert match_venues(mention, pd.DataFrame([venue("Reef Park", -16.8, -179.999)]), 2.0).tolist() == [0]


def test_without_coordinates_the_city_tells_namesakes_apart():
    known = pd.DataFrame([venue("Lumen Arena", 53.48, -2.2), venue("Lumen Arena", 48.2, 11.6), venue("Odd Hall")])
    mentions = [("Lumen Arena", "München"), ("Lumen Arena", "Sydney"), ("Lumen Arena", None), ("The Odd Hall", None)]
    mentions = pd.DataFrame(mentions, columns=["name", "city"]).assign(latitude=None, longitude=None)
    assert match_venues(mentions, known, 2.0).tolist() == [1, -1, -1, 2]
