from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from nextstay.contracts import contract
from nextstay.methods.models.data import Members
from nextstay.methods.models.mfev import MFev
from nextstay.scoring.context.events import load_events
from nextstay.scoring.packages import Packages
from nextstay.settings import Settings
from nextstay.steps.events.step import link_events
from nextstay.steps.packages import coming_packages, recommend_packages
from tests.support.arrays import make_context, make_members
from tests.support.events import KM, day, event, hotels, venue
from tests.support.warehouses import AS_OF

BOWL, HALL, FAR = venue("Bowl", capacity=60_000), venue("Hall", capacity=6000), venue("Far Arena", 40.0)
TABLE = "hotel_event_recommendations"


@pytest.fixture
def town(bench):
    """The fan has been near three of Marrow's shows. Both members are recommended: remote, second, first."""
    bench.put(
        "hotels",
        hotels(
            ("first", 50 + 1.2 * KM, 8.0),
            ("second", 50 + 2 * KM, 8.0),
            ("remote", 10.0, 8.0),
            ("far-closing", 40 + KM, 8.0, {"closed_on": day(20)}),
            ("far-opening", 40 + 2 * KM, 8.0, {"opened_on": day(5)}),
            ("far-near", 40 + 3 * KM, 8.0),
            ("far-loved", 40 + 4 * KM, 8.0),
        ),
    )
    bench.put("venues", [BOWL, HALL, FAR])
    shows = [(f"a{number}", "Marrow", HALL, -number) for number in range(3)] + [
        ("cup", "Northam", BOWL, 30),
        ("replay", "Northam", BOWL, 31),
        ("folk", "Moss", HALL, 5),
        ("marrow", "Marrow", FAR, 20),
        ("too-late", "Marrow", BOWL, 91),
    ]
    bench.put("events", [event(name, name, place, offset, performers=[act]) for name, act, place, offset in shows])
    bench.step("events", link_events)
    histories = [
        {"member_id": member, "key": 0, "cluster": 1, "country": 0, "gender": 0, "age_band": 0, "is_listed": True}
        | {name: [0] * len(events) for name in Members.PER_STAY}
        | {"event": events}
        for member, events in {"fan": [0, 1, 2], "other": [0, -1], "unlisted": []}.items()
    ]
    bench.put("member_histories", histories)
    ranked = list(enumerate(["remote", "second", "first"], 1))[::-1]
    bench.put(
        "recommendations",
        [
            {"member_id": member, "rank": rank, "hotel_id": hotel, "score": 1 / rank}
            for rank, hotel in ranked
            for member in ("other", "fan")
        ],
    )
    return bench


def test_packages_of_both_approaches(spark, town):
    town.step("packages", recommend_packages)
    assert town.rows(TABLE, "member_id", "approach", "rank", "event_id", "hotel_id", "is_personal") == [
        ("fan", "event_centric", 1, "marrow", "far-near", True),
        ("fan", "event_centric", 2, "folk", "second", True),
        ("fan", "event_centric", 3, "cup", "second", False),
        ("fan", "hotel_centric", 1, "folk", "second", True),
        ("fan", "hotel_centric", 2, "folk", "first", True),
        ("other", "event_centric", 1, "cup", "second", False),
        ("other", "event_centric", 2, "folk", "second", False),
        ("other", "hotel_centric", 1, "cup", "second", False),
        ("other", "hotel_centric", 2, "cup", "first", False),
    ]
    distances = dict(town.rows(TABLE, "hotel_id", "distance_km"))
    assert distances == pytest.approx({"first": 1.2, "second": 2, "far-near": 3}, abs=1e-3)


def test_an_event_far_from_the_recommended_hotels_gets_the_one_that_the_cluster_prefers(town):
    context = replace(make_context(7), events=load_events(town.tables))
    model = MFev.fit(make_members([[0, 1]] * 50 + [[4], [5], [6]], 7), context, Settings())
    town.put("models", [{"cluster_id": 1, "model": "mfev", "arrays": model.to_bytes()}])
    packages, tables = coming_packages(town.tables, Settings(), AS_OF), town.tables
    rows = packages.approaches(tables.arrow("member_histories"), tables.arrow("recommendations"), 1)["event_centric"]
    assert rows["hotel_id"].to_pylist() == ["far-loved", "second"]


def test_a_campaign_gets_the_best_event_near_each_of_its_hotels(town):
    packages = Packages(town.tables, Settings(), day(1), day(90))
    asked = [("stranger", "first"), ("fan", "remote"), ("fan", "far-opening"), ("fan", "gone"), ("fan", "first")]
    pairs = pa.Table.from_pylist([{"member_id": m, "hotel_id": h, "slot": slot} for slot, (m, h) in enumerate(asked)])
    found = packages.near_hotels(town.tables.arrow("member_histories"), pairs).to_pydict()
    assert (found["slot"], found["event_id"]) == ([0, 2, 4], ["cup", "marrow", "folk"])
    assert found["is_personal"] == [False, True, True]
    assert packages.hotel_ids == ["far-loved", "far-near", "far-opening", "first", "second"]


def test_a_campaign_gets_each_member_s_taste_for_its_events(town):
    packages = Packages(town.tables, Settings(), day(1), day(365), ["too-late", "cup", "a1"])
    assert packages.events["event_id"].to_pylist() == ["cup", "too-late"]
    assert packages.tastes(town.tables.arrow("member_histories")) == pytest.approx(
        np.array([[0, 0.35], [0, 0], [0, 0]])
    )


def test_with_nothing_on_there_are_no_packages(town):
    packages, histories = Packages(town.tables, Settings(), day(200), day(300)), town.tables.arrow("member_histories")
    assert packages.tastes(histories).shape == (3, 0)
    assert not len(packages.near_hotels(histories, town.tables.arrow("recommendations")))
    record = town.step("packages", recommend_packages, Settings(horizon_days=2))
    assert record.skipped == {"packages": "coming events near an open hotel"}


@pytest.mark.parametrize(
    ("event_id", "hotel_id", "broken"),
    [
        ("cup", "first", []),
        ("a0", "first", ["events lie in the future"]),
        ("marrow", "far-opening", ["hotels are open"]),
        ("marrow", "far-closing", ["hotels are in reach, and still open on the day"]),
        ("cup", "far-near", ["hotels are in reach, and still open on the day"]),
    ],
)
def test_the_audit_s_checks_catch_a_wrong_package(town, event_id, hotel_id, broken):
    from nextstay.warehouse.checks import OPEN_HOTELS

    distance = dict(town.rows("venue_hotels", "hotel_id", "distance_km"))[hotel_id]
    town.put(TABLE, [{"event_id": event_id, "hotel_id": hotel_id, "distance_km": distance}])
    with town.tables.connect() as connection:
        connection.execute("SET VARIABLE as_of = ?", [AS_OF])
        connection.execute(OPEN_HOTELS)
        assert [name for name, query in contract(TABLE).checks.items() if connection.sql(query).fetchall()] == broken
