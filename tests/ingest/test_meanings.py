"""What the rows of real hotel systems mean: rooms, statuses, flags, currencies and times."""

import json
from datetime import UTC, datetime
from hashlib import md5

import pyarrow as pa
import pytest

from nextstay.errors import NextstayError
from nextstay.settings.inputs import InputSettings
from nextstay.sources.columns import likely_meant
from nextstay.sources.parsing.statuses import CANCELLED, STAY, UNKNOWN, status_meaning

HOTELS = "hotel_id\nh1\nh2\n"


@pytest.fixture
def booked(ingested):
    """Ingests bookings that were all made on one day."""

    def run(header, *lines, **settings):
        text = f"booked_at,{header}\n" + "".join(f"2026-05-28,{line}\n" for line in lines)
        return ingested({"hotels.csv": HOTELS, "bookings.csv": text}, **settings)

    return run


def warnings(bench):
    return "\n".join(bench.record.warnings)


def test_the_rooms_of_a_booking_are_one_stay_for_each_guest(booked):
    bench = booked(
        "booking_id,Room No,member_id,hotel_id,adults,amount,status,updated_at",
        *("both,1,a,h1,2,210,ok,", "both,2,a,h1,1,140,ok,2026-05-29", "both,2,a,h1,1,999,ok,2026-05-28"),
        *("half,1,b,h1,2,300,cancelled,", "half,2,b,h1,1,80,ok,"),
        *("none,1,c,h1,1,10,cancelled,", "none,2,c,h1,1,10,no show,"),
        *("pair,1,d,h2,1,90,ok,", "pair,2,e,h2,1,95,ok,"),
        *("assigned,,f,h2,1,70,ok,2026-05-28", "assigned,7,f,h2,1,70,ok,2026-05-29"),
    )

    assert bench.rows("bookings", "member_id", "adults", "amount", "is_cancelled") == [
        ("a", 3, 350, False),
        ("b", 1, 80, False),
        ("c", 2, 20, True),
        ("d", 1, 90, False),
        ("e", 1, 95, False),
        ("f", 1, 70, False),
    ]
    assert len({booking_id for (booking_id,) in bench.rows("bookings", "booking_id")}) == 6
    assert bench.record.inputs["bookings"].rejected_by_reason == {"merged_room": 3, "duplicate": 2}
    assert not warnings(bench)


def test_without_rooms_other_guests_keep_their_stay_unless_the_booking_moved(booked):
    bench = booked(
        "booking_id,member_id,hotel_id,status,updated_at",
        *("guests,a,h1,ok,", "guests,b,h1,cancelled,", "numbered by hotel,c,h1,ok,", "numbered by hotel,d,h2,ok,"),
        *("moved,e,h1,ok,2026-05-29", "moved,f,h1,ok,2026-05-30", "unclear,g,h1,ok,", "unclear,g,h1,cancelled,"),
    )

    stays = [("a", False), ("b", True), ("c", False), ("d", False), ("f", False), ("g", True)]
    assert bench.rows("bookings", "member_id", "is_cancelled") == stays
    assert "1 row(s) repeat the id, member and hotel" in warnings(bench)
    assert "room_id" in warnings(bench)


@pytest.mark.parametrize(
    ("meaning", "statuses"),
    [
        (STAY, "Checked-out|CHECKEDIN|InHouse|BookingConfirmed|not cancelled|Confirmed (non-refundable)|K|Due Out"),
        (CANCELLED, "CXL|CanceledByHotel|BOOKINGCANCELLED|NOSHOW|Booked - no show|Declined|NotConfirmed|Storniert|Z9"),
        (UNKNOWN, "Pending|Not checked in|Unpaid|Inactive|Incomplete|Booking enquiry|3|C|Partially refunded"),
    ],
)
def test_only_a_status_that_is_known_to_be_a_stay_is_one(meaning, statuses):
    settings = InputSettings(stay_statuses=["k"], cancelled_statuses=["z9"])
    assert {status: status_meaning(status, settings) for status in statuses.split("|")} == dict.fromkeys(
        statuses.split("|"), meaning
    )


def test_a_few_unknown_statuses_are_left_out_and_more_stop_the_run(booked):
    header, stays = "booking_id,member_id,hotel_id,status,updated_at", [f"{n},m{n},h1,ok," for n in range(300)]
    bench = booked(header, *stays, "0,m0,h1,Optioned,2026-05-30")
    assert ("m0",) not in bench.rows("bookings", "member_id")
    assert "'Optioned' (1)" in warnings(bench)

    odd = [f"x{n},m{n},h1,Optioned," for n in range(6)]
    with pytest.raises(NextstayError, match=r"'Optioned' \(6\).*inputs.stay_statuses"):
        booked(header, *stays, *odd)
    assert len(booked(header, *stays, *odd, stay_statuses=["optioned"]).rows("bookings")) == 306


def test_flags_cancel_and_delete_as_far_as_the_run_knows(booked):
    bench = booked(
        "booking_id,member_id,hotel_id,IsCanceled,no_show,_fivetran_deleted,_sdc_deleted_at,updated_at",
        *("1,stay,h1,0,N,false,,", "2,cancelled,h1,1,N,,,", "3,no show,h1,,Y,,,", "4,not yet,h1,1,,,,2026-06-02"),
        *("5,deleted,h1,,,True,,", "6,dated,h1,,,,2026-05-30T10:00:00Z,", "7,deleted later,h1,,,true,2026-06-02,"),
        *("8,logged,h1,,,,,2026-05-29", "8,,,,,true,,2026-05-30"),
    )

    assert bench.rows("bookings", "member_id", "is_cancelled") == [
        ("cancelled", True),
        ("deleted later", False),
        ("no show", True),
        ("not yet", False),
        ("stay", False),
    ]
    assert bench.record.inputs["bookings"].rejected_by_reason == {"deleted": 3, "duplicate": 1}


def test_any_table_can_have_deleted_rows(ingested):
    bench = ingested({"members.parquet": pa.table({"member_id": ["a", "b"], "__deleted": [False, True]})})
    assert bench.rows("members", "member_id") == [("a",)]


@pytest.mark.parametrize(
    ("cells", "settings", "amounts"),
    [
        (["€100,", "50,eur"], {}, [100, 50]),
        (["100 EUR,", "18000,JPY", "$50,"], {}, [None, None, None]),
        (["100,", "18000,JPY"], {}, [None, None]),
        (["100,", "18000,JPY", "€7,"], {"currency": "EUR"}, [100, None, 7]),
        (
            ["100,", "¥1000,", "$50,", "$8,CAD"],
            {"currency_rates": {"jpy": 0.5, "USD": 2, "CAD": 3}},
            [100, 500, None, 24],
        ),
        (["$50,", "US$ 10,"], {"currency": "EUR", "currency_rates": {"USD": 2}}, [100, 20]),
        (["100,EUR", "50,JPY"], {"tables": {"bookings": {"columns": {"currency": ""}}}}, [100, 50]),
    ],
)
def test_stored_amounts_are_in_one_currency_or_missing(booked, cells, settings, amounts):
    bench = booked(
        "member_id,hotel_id,amount,currency", *(f"m{n},h1,{cell}" for n, cell in enumerate(cells)), **settings
    )
    assert [amount for _, amount in bench.rows("bookings", "member_id", "amount")] == amounts
    assert ("inputs.currency_rates" in warnings(bench)) == (None in amounts)


def test_a_derived_booking_id_is_what_stored_warehouses_hold(booked):
    bench = booked("member_id,hotel_id,check_in", "m,h1,2026-07-01")
    recipe = "\x1f".join(["m", "h1", "2026-05-28 00:00:00", "2026-07-01"])
    assert bench.rows("bookings", "booking_id") == [(md5(recipe.encode()).hexdigest()[:20],)]


def test_ids_that_lost_digits_as_floats_are_rejected(ingested):
    def table(ids):
        return pa.table({"member_id": ids, "hotel_id": ["h1"] * 2, "booked_at": ["2026-05-30"] * 2})

    files = {
        "bookings/single.parquet": table(pa.array([16_777_215, 2**24 + 2.0], pa.float32())),
        "bookings/double.parquet": table([2.0**53 - 1, 2.0**53]),
        "bookings/text.parquet": table(["123456789012345678", "123456789012345680.0"]),
    }
    bench = ingested({"hotels.csv": HOTELS, **files}, max_rejected_share=0.5)
    assert bench.rows("bookings", "member_id") == [("123456789012345678",), ("16777215",), ("9007199254740991",)]
    assert bench.record.inputs["bookings"].rejected_by_reason == {"rounded_member_id": 3}


def test_event_times_with_a_zone_become_the_venues_and_performers_can_be_objects(ingested):
    def event(name, time, **more):
        return json.dumps({"event_id": name, "title": "T", "venue_name": "V", "starts_at": time, **more})

    performers = [{"id": 1, "name": "Owls"}, {"performer": {"displayName": "Foxes"}}]
    lines = [
        event("coordinates", "2026-07-11T02:30:00Z", latitude=34.04, longitude=-118.27, performers=performers),
        event("city", "2026-07-10T12:30:00+02:00", city="Osaka", country="Japan"),
        event("local", "2026-07-10 19:30", latitude=34.04, longitude=-118.27, is_canceled=True),
        event("offset", "2026-07-10T19:30:00-03:00"),
        event("nowhere", "2026-07-10T19:30:00Z"),
    ]
    typed = {"event_id": ["typed"], "title": ["T"], "venue_name": ["V"], "country": ["FR"]}
    typed |= {"starts_at": [datetime(2026, 7, 10, 17, 30, tzinfo=UTC)], "performers": [[{"name": "Owls"}]]}
    bench = ingested({"events/a.jsonl": "\n".join(lines), "events/b.parquet": pa.table(typed)})

    assert bench.rows("events", "starts_at") == [(datetime(2026, 7, 10, 19, 30),)] * 5
    assert [row["performers"] for row in bench.rows("events") if row["performers"]] == [["Owls", "Foxes"], ["Owls"]]
    assert [row["event_id"] for row in bench.rows("events") if row["status"] == "cancelled"] == ["local"]
    assert bench.rows("rejected_rows", "reason") == [("unknown_time_zone",)]


def test_reviews_need_only_a_month_and_no_rating(ingested):
    months = ["Feb. 2026", "February 2026", "2026-02", "02/2026", "June 2026"]
    reviews = "hotel_id,text,reviewed_at\n" + "".join(f"h1,{month},{month}\n" for month in months)
    bench = ingested({"hotels.csv": HOTELS, "reviews.csv": reviews})
    assert bench.rows("reviews", "reviewed_at", "rating") == [(datetime(2026, 2, 28), None)] * 4


def test_a_column_is_suggested_only_for_a_misspelling():
    names = ["booking_id", "amount", "check_in", "children", "status", "updated_at", "cancelled_at", "adults"]
    harmful = ["country", "account", "booking_changes", "booking_ip", "updated_by", "cancelled_by", "stats", "date"]
    assert not any(likely_meant("bookings", heading, names) for heading in harmful)
    helpful = {"ammount": "amount", "CheckInDate": "check_in", "adult": "adults", "Updated On": "updated_at"}
    assert {heading: likely_meant("bookings", heading, names) for heading in helpful} == helpful
