from datetime import datetime, timedelta

import numpy as np
import pytest

from nextstay.settings import Settings
from nextstay.steps.outcomes import measure_outcomes
from tests.support.warehouses import AS_OF, Bench

START = datetime(2026, 6, 1)
STAYS = [
    ("m1", "a", -5, False),
    ("m1", "a", 0, False),
    ("m1", "c", 6, False),
    ("m1", "b", 10, False),
    ("m2", "a", 1, True),
]


def run_night(root, day):
    """Everyone's lists are a, b and, of new hotels, b, c. The horizon is ten days."""
    bench = Bench(root, AS_OF + timedelta(day), f"day{day}")
    bench.put("members", [{"member_id": member} for member in ("m1", "m2")])
    bench.put("member_histories", [{"member_id": member, "key": 1} for member in ("m1", "m2")])
    for table, hotels in (("recommendations", "ab"), ("new_hotel_recommendations", "bc")):
        ranked = [(member, rank, hotel) for member in ("m1", "m2") for rank, hotel in enumerate(hotels, start=1)]
        bench.put(
            table, [{"member_id": m, "rank": rank, "hotel_id": hotel, "score": 0.25} for m, rank, hotel in ranked]
        )
    stays = [
        {"member_id": member, "hotel_id": hotel, "booked_at": START + timedelta(when), "is_cancelled": is_cancelled}
        for member, hotel, when, is_cancelled in STAYS
        if when < day
    ]
    bench.put("bookings", stays)
    bench.step("outcomes", measure_outcomes, Settings(horizon_days=10))
    bench.warehouse.publish(bench.run, keep_runs=2)
    return bench


def test_lists_are_scored_until_their_horizon_ends_and_outlive_their_run(tmp_path):
    columns = ("list_name", "days_observed", "is_final", "booker_count", "hit_count", "recall_at_10")
    seen = {}
    for day in (0, 2, 4, 12, 13):
        rows = [row for row in run_night(tmp_path, day).rows("list_outcomes") if row["run_as_of"] == AS_OF]
        seen[day] = [tuple(row[name] for name in columns) for row in rows]

    assert seen[0] == []
    assert seen[2] == [("new_hotel_recommendations", 2, False, 0, 0, None), ("recommendations", 2, False, 1, 1, 1.0)]
    # b was booked on the day after the horizon, and m2's booking was cancelled.
    final = [("new_hotel_recommendations", 10, True, 1, 1, 1.0), ("recommendations", 10, True, 1, 1, 0.5)]
    assert seen[12] == seen[13] == final
    assert rows[0]["ndcg_at_10"] == pytest.approx(1 / np.log2(3))
    assert rows[0]["expected_hit_count"] == 1
