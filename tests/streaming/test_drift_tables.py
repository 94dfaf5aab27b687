"""The night's drift step, on bookings and reviews with planted changes."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from nextstay.contracts import contract
from nextstay.methods.models.data import Members, day_number
from nextstay.scoring.context.streamed_topics import load_streamed_topics
from nextstay.settings import Settings
from nextstay.steps.drift.bookings import follow_drift
from nextstay.steps.drift.topics import follow_topics
from tests.support.audits import check_tables
from tests.support.warehouses import AS_OF

TODAY = day_number(AS_OF)
HOTELS = 20


def put_histories(bench, histories):
    """Each is a list of (days ago, hotel)."""
    bench.put("hotels", [{"hotel_id": f"H{n}", "hotel_index": n} for n in range(HOTELS)])
    bench.put("members", [{"member_id": f"M{n}"} for n in range(len(histories))])
    rows = []
    for number, history in enumerate(histories):
        stays = sorted(history, reverse=True)
        row = dict.fromkeys(Members.PER_MEMBER, 0) | {name: [-1] * len(stays) for name in Members.PER_STAY}
        row |= {"hotel": [hotel for _, hotel in stays], "booked_day": [TODAY - ago for ago, _ in stays]}
        rows.append(row | {"member_id": f"M{number}", "key": number, "is_listed": True})
    bench.put("member_histories", rows)


def two_groups(random, count=2000):
    """Even members book hotels 0-9 and odd ones 10-19, at a steady pace over a year."""
    return [
        [(int(ago), int(member % 2 * 10 + random.integers(10))) for ago in random.integers(1, 365, 8)]
        for member in range(count)
    ]


def follow(bench):
    moves = bench.step("drift", follow_drift, Settings(models={"dolores": {"local_models": 2}}))
    record = bench.step("topic_drift", follow_topics)
    with bench.tables.connect() as connection:
        results = check_tables(connection, [contract(table) for table in moves.tables | record.tables])
    assert [result for result in results if result.outcome != "passed"] == []
    return record


def test_steady_bookings_shift_no_hotel(bench):
    put_histories(bench, two_groups(np.random.default_rng(0)))
    record = follow(bench)
    assert bench.rows("hotel_shifts") == []
    assert record.skipped == {"topic drifts": "dated reviews or hotel descriptions"}


def test_hotels_that_boom_fade_or_change_their_audience_are_listed(bench):
    histories = two_groups(np.random.default_rng(0))
    # For the last 30 days, the guests of hotel 0 go to hotel 1, and hotels 5 and 15 have each other's.
    lately = {0: 1, 5: 15, 15: 5}
    put_histories(bench, [[(ago, lately.get(h, h) if ago <= 30 else h) for ago, h in stays] for stays in histories])
    follow(bench)
    assert bench.rows("hotel_shifts", "hotel_id", "shift") == [
        ("H0", "less_booked"),
        ("H1", "more_booked"),
        ("H15", "less_expected"),
        ("H5", "less_expected"),
    ]


def test_a_member_who_changes_sides_is_listed_with_the_hotels_of_both(bench):
    turncoat = [(300, 0), (290, 1), (280, 2), (20, 10), (10, 11), (5, 12)]
    put_histories(bench, [turncoat, *two_groups(np.random.default_rng(0), 400)])
    follow(bench)
    move = next(row for row in bench.rows("member_moves") if row["member_id"] == "M0")
    assert (move["hotel_id"], move["moved_on"]) in [("H10", AS_OF - timedelta(20)), ("H11", AS_OF - timedelta(10))]
    assert [{int(name[1:]) // 10 for name in move[side].split(", ")} for side in ("from_hotels", "to_hotels")] == [
        {0},
        {1},
    ]
    assert min(row["moved_on"] for row in bench.rows("member_moves")) >= AS_OF - timedelta(30)


def test_a_change_in_what_reviews_say_is_dated_and_named(bench):
    random, start = np.random.default_rng(0), datetime(2024, 1, 1)
    usual, works = ["breakfast", "pool", "view", "staff", "garden", "beach"], ["drilling", "scaffolding", "dust"]
    put_histories(bench, [[(1, 0)]])
    reviews = [
        {"hotel_id": "H3", "rating": 3, "reviewed_at": start + timedelta(day), "language": "en"}
        | {"text": " ".join(random.choice(usual + works * (day >= 400), 12))}
        for day in range(700)
    ]
    bench.put("reviews", reviews[::-1])
    follow(bench)
    (drift,) = bench.rows("topic_drifts")
    assert abs(drift["began_on"] - (start + timedelta(400)).date()) <= timedelta(32)
    assert sorted(drift["rising_words"].split(", ")) == sorted(works)
    texts = load_streamed_topics(bench.tables)
    assert texts.before(day_number(start.date()) + 10).hotel.tolist() == [3] * 10


@pytest.mark.parametrize("histories", [[[]], [[(1, 0)]], [[(1, 0), (2, 1)]], [[(400, 0), (500, 1)]]])
def test_next_to_no_history_gives_empty_tables_and_descriptions_serve_as_texts(bench, histories):
    put_histories(bench, histories)
    bench.put("hotels", [{"hotel_id": f"H{n}", "hotel_index": n, "description": "Quiet garden"} for n in range(2)])
    record = follow(bench)
    assert {name: table.rows for name, table in record.tables.items() if table.rows} == {"streamed_topics": 2}
