"""The latencies in docs/suggest.md. Run: python -m benchmarks.search WAREHOUSE [--requests N]

A request is a random member (or, one time in ten, a stranger) with one to six searches of any level.
"""

import argparse
import resource
import time
from datetime import datetime
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.tables import print_table
from nextstay.search.suggester import Method, Search, Suggester
from nextstay.warehouse.store import Warehouse


def make_requests(warehouse: Warehouse, count: int) -> list[tuple[str, list[Search]]]:
    random = np.random.default_rng(0)
    with warehouse.tables(warehouse.live_run()).connect() as connection:
        members = connection.execute(f"SELECT member_id FROM members ORDER BY hash(member_id) LIMIT {count}").fetchall()
        names = connection.execute("SELECT level, list(name ORDER BY name) FROM place_names GROUP BY 1 ORDER BY 1")
        levels = names.fetchall()

    def search() -> Search:
        level, targets = levels[random.integers(len(levels))]
        return Search(level, targets[random.integers(len(targets))])

    return [
        (
            members[number % len(members)][0] if number % 10 else "stranger",
            [search() for _ in range(random.integers(1, 7))],
        )
        for number in range(count)
    ]


def measure(folder: Path, count: int) -> None:
    started, memory = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    suggester = Suggester(folder)
    added_mb = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024
    print(f"Loading the run: {time.process_time() - started:.2f} s of CPU, and {added_mb:.0f} MB more at the peak.\n")
    requests, now = make_requests(Warehouse(folder), count), datetime.fromisoformat(f"{suggester.run.as_of}T12:00")
    rows = []
    for method in get_args(Method):
        clocks = np.zeros((count, 2))
        for number, (member, searches) in enumerate(requests):
            clocks[number] -= time.perf_counter(), time.process_time()
            suggester.suggest(member, searches, method=method, now=now)
            clocks[number] += time.perf_counter(), time.process_time()
        rows.append([method, *(f"{1000 * value:.2f}" for value in np.percentile(clocks, [50, 99], axis=0).T.flat)])
    sizes = {table: suggester.run.tables[table].rows for table in ("members", "hotels")}
    title = f"Milliseconds per suggestion: {sizes['members']:,} members, {sizes['hotels']:,} hotels, {count:,} requests"
    print_table(title, ["Method", "Median", "99th percentile", "Median, CPU", "99th percentile, CPU"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warehouse", type=Path)
    parser.add_argument("--requests", type=int, default=5000)
    options = parser.parse_args()
    measure(options.warehouse, options.requests)
