import math
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest

from nextstay.methods.events.reach import find_reach
from nextstay.night.job import read_table
from nextstay.settings.events import EventSettings
from nextstay.steps.events.step import link_events
from nextstay.warehouse.overlays import changed_keys
from nextstay.warehouse.views import select
from tests.support.events import KM, day, event, hotels, stay, venue
from tests.support.warehouses import Bench


def haversine_km(one, other):
    phi, other_phi = math.radians(one["latitude"]), math.radians(other["latitude"])
    turn = math.radians(one["longitude"] - other["longitude"])
    half = math.sin((phi - other_phi) / 2) ** 2 + math.cos(phi) * math.cos(other_phi) * math.sin(turn / 2) ** 2
    return 2 * 6371.0088 * math.asin(math.sqrt(half))


def naive_reach(place, estate):
    near = {hotel["hotel_id"]: km for hotel in estate if (km := haversine_km(place, hotel)) <= 30}
    nearest = min(near.values(), default=0)
    return {hotel: km for hotel, km in near.items() if km <= nearest + (30 - nearest) * math.exp(-0.01 * len(near))}


def test_a_hotel_exactly_at_the_threshold_is_inside():
    """With this decay the threshold is the nearest hotel's distance."""
    estate = pd.DataFrame(hotels(("near", 50 + 3 * KM, 8.0), ("far", 50 + 3.01 * KM, 8.0), ("unplaced", None, None)))
    places = pd.DataFrame([venue("A", venue_id="a"), venue("B", 10.0, venue_id="b")])
    reach, pairs = find_reach(places, estate, EventSettings(reach_decay=1000))
    assert pairs["hotel_id"].tolist() == ["near"]
    assert reach == pytest.approx([3, np.nan], abs=1e-3, nan_ok=True)


@pytest.fixture(scope="module")
def town():
    """A town that straddles the date line, where each fan follows one of 20 bands and five play every night."""
    rng = np.random.default_rng(0)

    def somewhere(spread):
        return -16.8 + rng.normal(0, spread), (rng.normal(0, spread) + 360) % 360 - 180

    estate = hotels(*((f"h{number}", *somewhere(0.15)) for number in range(120)))
    venues = [venue(f"Hall {number}", *somewhere(0.02), capacity=9000 - number) for number in range(5)]
    nights = {offset: rng.choice(20, 5, replace=False) for offset in range(-400, 0, 4)}
    events = [
        event(f"e{offset}-{band}", "Show", place, offset, hour=23, performers=[f"Band {band}"])
        for offset, bands in nights.items()
        for place, band in zip(venues, bands, strict=True)
    ]
    central = sorted(set.intersection(*(set(naive_reach(place, estate)) for place in venues)))
    stays, causes = [], {}
    for fan in range(200):
        for offset in rng.choice([offset for offset, bands in nights.items() if fan % 20 in bands], 4, replace=False):
            causes[f"{fan}@{offset}"] = f"e{offset}-{fan % 20}"
            stays.append(stay(f"{fan}@{offset}", f"fan{fan}", rng.choice(central), int(offset), int(offset) + 1))
    for number in range(400):
        check_in, hotel = int(rng.integers(-410, 10)), f"h{rng.integers(120)}"
        stays.append(stay(f"b{number}", f"m{number % 300}", hotel, check_in, check_in + number % 4, number % 9 == 0))
    stays.append(stay("undated", "fan0", central[0], -4, -3) | {"check_out": None})
    return {"hotels": estate, "venues": venues, "events": events, "bookings": stays}, causes


def link(folder, inputs, order=1):
    bench = Bench(folder / "warehouse")
    for table, rows in inputs.items():
        bench.put(table, rows[::order])
    bench.step("events", link_events)
    return bench


@pytest.fixture(scope="module")
def linked(spark, town, tmp_path_factory):
    return link(tmp_path_factory.mktemp("linked"), town[0])


def test_reach_equals_a_naive_recomputation_across_the_date_line(town, linked):
    inputs, _ = town
    names = dict(linked.rows("major_venues", "venue_id", "name"))
    found = {(names[row["venue_id"]], row["hotel_id"]): row["distance_km"] for row in linked.rows("venue_hotels")}
    expected = {
        (place["name"], hotel): km
        for place in inputs["venues"]
        for hotel, km in naive_reach(place, inputs["hotels"]).items()
    }
    assert found == pytest.approx(expected)
    longitude = {hotel["hotel_id"]: hotel["longitude"] for hotel in inputs["hotels"]}
    assert {longitude[hotel] > 0 for name, hotel in found if name == "Hall 0"} == {True, False}


def test_all_inclusive_profiles_equal_a_naive_recomputation(town, linked):
    inputs, _ = town
    reach = {place["name"]: naive_reach(place, inputs["hotels"]) for place in inputs["venues"]}
    one_day = day(1) - day(0)
    assert linked.rows("all_inclusive_profiles", "member_id", "booking_id", "event_id") == sorted(
        (booking["member_id"], booking["booking_id"], show["event_id"])
        for booking in inputs["bookings"]
        if booking["check_out"] and not booking["is_cancelled"]
        for show in inputs["events"]
        if booking["hotel_id"] in reach[show["venue_name"]]
        and booking["check_in"] - one_day <= show["starts_at"].date() <= booking["check_out"] + one_day
    )


def test_all_inclusive_profiles_have_no_files_and_every_reader_gets_the_same_rows(linked):
    table, tables = "all_inclusive_profiles", linked.tables
    rows = linked.rows(table, "member_id", "booking_id", "event_id")
    assert not tables.files(table) and tables.rows(table) == len(rows)
    assert sorted(duckdb.sql(select(table, tables.pieces(table))).fetchall()) == rows
    own = tables.arrow(table, ["event_id"], pc.field("member_id") == "fan7")["event_id"].to_pylist()
    assert sorted(own) == sorted(event for member, _, event in rows if member == "fan7") != []


def test_profiles_of_another_night_are_delivered_whole_although_neither_has_files(linked):
    old = linked.tables.records["all_inclusive_profiles"]
    new = old.model_copy(update={"sources": old.sources | {"limited_profiles": ["other.parquet"]}})
    assert changed_keys(linked.tables.root, old, new) is None


@pytest.mark.slow
def test_spark_reads_all_inclusive_profiles(linked, spark):
    rows = read_table(spark, linked.tables, "all_inclusive_profiles").collect()
    assert sorted(map(tuple, rows)) == linked.rows("all_inclusive_profiles", "member_id", "booking_id", "event_id")


def test_each_stay_with_a_possible_event_gets_one_of_them(linked):
    possible = linked.rows("all_inclusive_profiles", "booking_id", "event_id")
    assert set(linked.rows("limited_profiles", "booking_id", "event_id")) <= set(possible)
    counts = Counter(booking for booking, _ in possible)
    assert linked.rows("limited_profiles", "booking_id", "candidate_count") == sorted(counts.items())


def test_fans_true_events_are_recovered_far_more_often_than_at_random(town, linked):
    chosen = dict(linked.rows("limited_profiles", "booking_id", "event_id"))
    assert np.mean([chosen[booking] == cause for booking, cause in town[1].items()]) > 3 * 1 / 5


def test_every_venue_and_performer_has_neighbours(linked):
    assert len(linked.rows("venue_neighbours")) == 5 * 4
    assert len(linked.rows("performer_neighbours")) == 20 * 10


def test_the_order_of_the_input_rows_does_not_show(town, linked, tmp_path):
    again = link(tmp_path, town[0], order=-1)
    for table in linked.run.steps["events"].tables:
        assert again.rows(table) == linked.rows(table)


def test_stays_that_miss_every_event_give_empty_profiles(spark, town, tmp_path):
    bench = link(tmp_path, town[0] | {"bookings": [stay("b", "m", "h0", 50, 51)]})
    assert bench.rows("major_events")
    assert bench.rows("limited_profiles") == bench.rows("performer_neighbours") == []
