import json
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nextstay.errors import NextstayError

CANARY = "canary.bird@example.com"


def test_hotels_keep_their_row_when_an_optional_value_is_bad(ingested):
    hotels = """Hotel ID;Name;Lat;Lng;Country;Stars;Amenities;Amenity: Spa;amenity_rooms;Price From;image_url;opend_on
b;Cafe\u0301;48,857;2,352;France;4,5;"Pool, WiFi ,pool";yes;120;1.234,50;https://x.test/b@2x.png;
a;Windhoek;-22,56;17,08;NA;9;"[""Gym"", ""Bed, king""]";no;;1.250;;
Z;Tokyo;139,69;35,68;JPN;3*;;;;;;
é;Nice;7,26;43,70;fr;;;;;;;
10;Nowhere;0;0;C66;;;;;;;
9;;;;;;;;;;;
9;Fuller;;;Deutschland;;;;;;;
"""
    bench = ingested({"hotels.csv": hotels})

    assert bench.rows("hotels", "hotel_index", "hotel_id", "name", "latitude", "longitude", "country", "stars") == [
        (0, "10", "Nowhere", None, None, "C66", None),
        (1, "9", "Fuller", None, None, "Deutschland", None),
        (2, "Z", "Tokyo", 35.68, 139.69, "JP", 3),
        (3, "a", "Windhoek", -22.56, 17.08, "NA", None),
        (4, "b", "Café", 48.857, 2.352, "FR", 4.5),
        (5, "é", "Nice", 43.7, 7.26, "FR", None),
    ]
    assert bench.rows("hotels", "hotel_id", "amenities", "amenity_values", "price_from", "image_url")[3:5] == [
        ("a", ["gym", "bed, king"], [("spa", 0)], 1250, None),
        ("b", ["pool", "wifi"], [("rooms", 120), ("spa", 1)], 1234.5, "https://x.test/b@2x.png"),
    ]
    warnings = "\n".join(bench.record.warnings)
    for part in ("1 out_of_range_stars", "2 swapped_", "1 zero_", "repeat an id", "Deutschland", "mean 'opened_on'"):
        assert part in warnings


def test_columns_that_are_swapped_as_a_whole_stop_the_run(ingested):
    with pytest.raises(NextstayError, match="likely swapped too"):
        ingested({"checkins.csv": "visitor_id,latitude,longitude\na,139.7,35.7\nb,-122.4,37.8\nc,2.35,48.86\n"})


def test_no_address_reaches_the_warehouse_and_no_birth_date_the_rejects(ingested):
    members = f"""member_id,email,country,birth_date,gender,email_consent,notes
m1,{CANARY},Namibia,1980-02-03,F,yes,{CANARY}
m1,{CANARY},,1980-02-03,,yes,
m2,,{CANARY},born 1975,,,
m3,Bird,{CANARY},DE,1980-02-03,F,yes,
,{CANARY},US,1980-02-03,M,no,
m4,,,,,,
"""
    reviews = f'hotel_id,rating,text\nh1,5,"Write to {CANARY},\nor ""call"""\nh1,4,Fine\n{CANARY},3,Lost\n'
    bookings = f"member_id,hotel_id,booked_at,amount\nm5,h1,2026-05-30,{CANARY}\nm1,h1,2026-05-30,\n"
    hotels = f"hotel_id,description,{CANARY}\nh1,Mail {CANARY},\n"
    bench = ingested({"members.csv": members, "reviews.csv": reviews, "bookings.csv": bookings, "hotels.csv": hotels})

    assert bench.rows("members", "member_id", "country", "birth_date", "gender", "is_listed") == [
        ("m1", "NA", date(1980, 2, 3), "f", True),
        ("m2", "[email]", None, None, True),
        ("m4", None, None, None, True),
        ("m5", None, None, None, False),
    ]
    assert bench.rows("reviews", "text") == [("Fine",), ('Write to [email],\nor "call"',)]
    rejects = dict(bench.rows("rejected_rows", "reason", "row_values"))
    assert rejects.keys() == {"duplicate", "wrong_field_count", "missing_member_id", "address_as_hotel_id"}
    assert json.loads(rejects["duplicate"]) == {"member_id": "m1", "birth_date": "[date]"}
    assert not any(year in str([rejects, bench.record.warnings]) for year in ("1980", "1975"))
    for path in bench.warehouse.root.rglob("*.*"):
        stored = pq.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes()
        assert "canary" not in str(stored), path


def test_crawled_rows_join_the_users_own_which_win_and_keep_local_time(ingested):
    own = 'event_id,Name,starts_at,title,performers\ne1,Ours,2026-07-01T20:00:00+02:00,Hall,"Earth, Wind & Fire; Sia"\n'
    crawled = pa.table(
        {
            "event_id": ["e1", "e2"],
            "title": ["Theirs", "New"],
            "starts_at": [datetime(2026, 7, 1, 21), datetime(2026, 7, 2, 19)],
            "venue_name": ["Hall", "Arena"],
            "city": ["Paris", "Paris"],
            "performers": [["Sia"], None],
        }
    )
    bench = ingested(
        {"events.csv": own, "artists.csv": "name\nEarth, Wind & Fire\nSia\n"},
        crawled={"events": crawled, "artists": pa.table({"name": ["Sia", "Nan"]})},
        tables={"events": {"columns": {"title": "Name", "venue_name": "title"}}},
        time_zone="America/New_York",
    )

    assert bench.rows("events", "event_id", "title", "venue_name", "starts_at", "performers") == [
        ("e1", "Ours", "Hall", datetime(2026, 7, 1, 20), ["Earth, Wind & Fire", "Sia"]),
        ("e2", "New", "Arena", datetime(2026, 7, 2, 19), None),
    ]
    assert bench.rows("artists", "name") == [("Earth, Wind & Fire",), ("Nan",), ("Sia",)]


def test_small_tables_are_read_as_people_type_and_join_them(ingested):
    files = {
        "venues.csv": "Name,Lat,Lon\nName,Lat,Lon\nHall,40.7128° N,74.006 W\nPark,22.56°S,17.08E\nTotal,18.15,-56.9\n",
        "artists.csv": "Name\nTotal\nName\nSia\n",
        "members.csv": "member_id,tier\na,Élite Plus\nb,E\u0301lite Plus\nc,Élite\u00a0Plus\n",
    }
    bench = ingested(files)

    assert bench.rows("venues", "name", "latitude", "longitude") == [
        ("Hall", 40.7128, -74.006),
        ("Park", -22.56, 17.08),
    ]
    assert bench.rows("artists", "name") == [("Sia",), ("Total",)]
    assert bench.rows("members", "tier") == [("Élite Plus",)] * 3
    assert bench.rows("rejected_rows", "reason") == [("repeated_header",), ("repeated_header",), ("totals_row",)]


def test_a_hotel_id_whose_accent_is_stored_in_another_way_is_named_as_that(ingested):
    reviews = "hotel_id,rating,text\ncafé,5,Good\ncafé,4,Fine\ncafe\u0301,4,Fine\ncafe,4,Fine\n"
    bench = ingested({"hotels.csv": "hotel_id\ncafé\n", "reviews.csv": reviews})

    assert any("in 1 row(s), hotel_id differs from a hotel's only in its accents" in w for w in bench.record.warnings)


@pytest.mark.parametrize(
    ("table", "columns", "name"),
    [
        ("reviews", {"hotel_id": ["h"] * 2, "rating": [5, 5], "text": ["é" * 131_072, "x" * 131_073]}, "text"),
        ("hotels", {"hotel_id": ["a", "b"], "amenities": [["spa"], ["x" * 131_073]]}, "amenities"),
    ],
    ids=["text", "list"],
)
def test_parquet_has_the_same_limit_on_a_value_as_text(ingested, table, columns, name):
    with pytest.raises(NextstayError, match=rf"{table}\.parquet: {name} holds .* 131,072 characters in 1 row"):
        ingested({f"{table}.parquet": pa.table(columns)})


def test_a_table_with_no_rules_of_its_own_follows_its_schema(ingested):
    searches = """member_id,searched_at,level,target
m1,2026-05-01,City,Paris
m1,2026-05-01,hotel,12.0
m1,2026-05-01,planet,Mars
m1,2026-06-01,city,Rome
"""
    bench = ingested({"searches.csv": searches})

    assert bench.rows("searches", "level", "target") == [("city", "Paris"), ("hotel", "12")]
    assert bench.rows("rejected_rows", "reason") == [("after_as_of",), ("out_of_range_level",)]
