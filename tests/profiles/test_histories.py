from datetime import date, datetime

from nextstay.methods.models.data import day_number
from nextstay.steps.profiles.step import profile_members

MAY = day_number(date(2026, 5, 1))


def test_stays_are_listed_oldest_first_with_their_events_and_without_cancellations(bench, spark):
    bench.put("hotels", [{"hotel_id": "h1", "hotel_index": 0}, {"hotel_id": "h2", "hotel_index": 1}])
    bench.put("country_clusters", [{"country": "FR", "cluster_id": 3}])
    bench.put("major_events", [{"event_id": "gig", "event_index": 7}])
    bench.put("limited_profiles", [{"member_id": "zoé", "booking_id": "late", "event_id": "gig"}])
    bench.put(
        "members",
        [
            {"member_id": "zoé", "country": "FR", "gender": "f", "birth_date": date(1996, 6, 1), "is_listed": True},
            {"member_id": "al", "birth_date": date(1996, 6, 2), "is_listed": True},
        ],
    )
    stay = {"member_id": "zoé", "is_cancelled": False}
    dates = {"check_in": date(2026, 5, 11), "check_out": date(2026, 5, 13), "adults": 2}
    bench.put(
        "bookings",
        [
            stay | {"booking_id": "late", "hotel_id": "h1", "booked_at": datetime(2026, 5, 3, 23)} | dates,
            stay | {"booking_id": "early", "hotel_id": "h2", "booked_at": datetime(2026, 5, 1)},
            stay | {"booking_id": "off", "hotel_id": "h2", "booked_at": datetime(2026, 5, 9), "is_cancelled": True},
        ],
    )

    bench.step("profiles", profile_members)

    lists = ("hotel", "booked_day", "check_in_day", "nights", "adults", "event")
    assert bench.rows("member_histories", "member_id", "cluster", "age_band", *lists) == [
        ("al", 0, 2, [], [], [], [], [], []),
        ("zoé", 3, 3, [1, 0], [MAY, MAY + 2], [-1, MAY + 10], [-1, 2], [-1, 2], [-1, 7]),
    ]
    assert bench.rows("member_profiles", "member_id", "segment", "booking_count", "last_booked_on") == [
        ("al", "inactive", 0, None),
        ("zoé", "rare", 2, date(2026, 5, 3)),
    ]
    # Stored models and tracked lists know members by Spark's hashes.
    [hashes] = spark.sql("SELECT shiftrightunsigned(xxhash64('zoé'), 1), crc32('FR'), crc32('f')").collect()
    assert bench.rows("member_histories", "member_id", "key", "country", "gender")[1][1:] == tuple(hashes)
    assert bench.rows("member_histories", "member_id", "country", "gender")[0] == ("al", -1, -1)
