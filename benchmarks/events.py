"""The figures in docs/methods/events.md. Run: python -m benchmarks.events DATA [--members N]

DATA holds ticketmaster/{events,artists,headliners}.parquet and events/{football-england,stadiums}.csv.
"""

import argparse
import tempfile
import time
from collections import Counter
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_matrix

from nextstay.contracts import contract
from nextstay.methods.events.cohesion import choose_events
from nextstay.methods.events.names import words
from nextstay.methods.events.performers import Billing, find_performers
from nextstay.methods.events.reach import Calendar
from nextstay.methods.events.similarity import Similarity
from nextstay.methods.events.venues import match_venues
from nextstay.methods.models.context.events import Events
from nextstay.night.runner import run_steps
from nextstay.night.start import start_run
from nextstay.settings import Settings
from nextstay.simulate.folder import simulate
from nextstay.steps.events.prepare import prepare
from nextstay.steps.graph import NIGHT
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import connect

AS_OF = date(2026, 6, 1)
EVERYDAY_WORDS = """
    Live Tour Christmas Night Show Party Band Music World Love Special Guest Festival Rock Jazz Holiday Tribute Presents
    Friends Concert Evening Home Life Time Dance
"""
MADE_UP_TABLES = """
    CREATE TABLE venues AS
    SELECT name, latitude, longitude, if(hash(name) % 4 = 0, 9000, 100) AS capacity, 1 AS language_count FROM places;
    CREATE TABLE events AS
    SELECT * EXCLUDE (n, act), n::text AS event_id, act || ' - World Tour' AS title,
        TIMESTAMP '2025-01-01 20:00' + to_days((hash(n) % 800)::int) AS starts_at,
        NULL::text[] AS performers, NULL::text AS category, NULL::text AS status, NULL::text AS url
    FROM listings
"""
RECOVERY = """
    SELECT
        count(*),
        avg((limited.event_id = truth.event_id)::int),
        avg((possible.event_id IS NOT NULL)::int / candidate_count),
        (SELECT avg(is_exact::int) FROM limited_profiles)
    FROM limited_profiles AS limited
    JOIN read_parquet(?) AS truth USING (booking_id)
    LEFT JOIN all_inclusive_profiles AS possible
        ON possible.booking_id = truth.booking_id AND possible.event_id = truth.event_id
    WHERE candidate_count >= 3
"""


def first_substring(title: str, artists: dict[str, str]) -> str | None:
    """The baseline: the first and longest name that the lower-case title contains."""
    lower = title.lower()
    found = [(lower.find(name), -len(name), artist) for name, artist in artists.items() if name in lower]
    return min(found)[2] if found else None


def headliners(folder: Path) -> None:
    events = pd.read_parquet(folder / "events.parquet").merge(pd.read_parquet(folder / "headliners.parquet"), "left")
    artists = pd.read_parquet(folder / "artists.parquet")["name"].tolist()
    billings = list(map(Billing, events["title"], events["category"], events["city"]))
    commonest = Counter(word for title in events["title"].unique() for word in sorted(set(words(title))))
    paddings = {
        "as published": [],
        "with 25 everyday words": EVERYDAY_WORDS.split(),
        "with the titles' 1,000 commonest words": [word.title() for word, _ in commonest.most_common(1000)],
    }
    truth = events["artist"].dropna().str.lower()
    print(f"The first performer is the headliner, of {len(truth):,} real events (and of those with a match):")
    for label, padding in paddings.items():
        by_lower_case = {name.lower(): name for name in padding + artists}
        firsts = {
            "nextstay": [names[0] if names else None for names in find_performers(billings, artists + padding)],
            "substring": [first_substring(title, by_lower_case) for title in events["title"]],
        }
        for method, names in firsts.items():
            first = pd.Series(names)[truth.index].str.lower()
            is_right = first == truth
            print(f"  {label:40} {method:10} {is_right.mean():.1%} ({is_right[first.notna()].mean():.1%})")


def football_grounds(folder: Path) -> None:
    grounds = pd.read_csv(folder / "football-england.csv").drop_duplicates("stadium_name").assign(city=None)
    grounds = grounds.rename(columns={"stadium_name": "name", "y": "latitude", "x": "longitude"})
    stadiums = pd.read_csv(folder / "stadiums.csv").rename(columns={"lat": "latitude", "lng": "longitude"})
    stadiums = stadiums.dropna(subset=["latitude", "longitude"])
    matches = match_venues(grounds, stadiums, Settings().events.venue_match_km)
    links = {
        ground: stadiums["name"].iloc[row] for ground, row in zip(grounds["name"], matches, strict=True) if row >= 0
    }
    print(f"{len(links)} of {len(grounds)} real football grounds link to a stadium. Across spellings:")
    print("".join(f"  {ground} = {stadium}\n" for ground, stadium in links.items() if ground != stadium), end="")
    print("  Not linked:", ", ".join(sorted(set(grounds["name"]) - set(links))))


def recovery(members: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        inputs, warehouse = Path(scratch, "input"), Warehouse.create(Path(scratch, "warehouse"))
        simulate(inputs, members, AS_OF, format="parquet")
        run = start_run(warehouse, inputs, AS_OF, Settings())
        run_steps(warehouse, run, Settings(), NIGHT.strict().up_to("events"))
        with warehouse.tables(run).connect() as connection:
            truth = str(inputs / "truth" / "event_trips.parquet")
            ((count, found, at_random, exact),) = connection.execute(RECOVERY, [truth]).fetchall()
    print(f"{members:,} simulated members, {count:,} trips for an event with three or more possible events:")
    print(f"  the true event is found for {found:.1%}, at random for {at_random:.1%}: {found / at_random:.2f} times")
    print(f"  {exact:.1%} of all limited profiles are exact; the step took {run.steps['events'].seconds:.1f} s")


def busiest_member(stays: int = 500, nightly: int = 50) -> None:
    rng, settings, count = np.random.default_rng(0), Settings().events, 3 * stays * nightly
    cast = csr_matrix((np.ones(count), (np.arange(count), rng.integers(5000, size=count))), shape=(count, 5000))
    events = Events(np.arange(count) // nightly, np.arange(count) % nightly, cast, csr_matrix(np.ones((nightly, 1))))
    venues, performers = (np.zeros((size, settings.factors)) for size in (nightly, 5000))
    similarity, calendar = Similarity.of(events, venues, performers, settings.venue_weight), Calendar.of(events)
    check_in = 3 * np.arange(stays)
    for _ in range(2):  # The first round loads the compiled code.
        started = time.perf_counter()
        starts, possible = calendar.possible_events(np.zeros(stays, int), check_in, check_in + 2)
        choose_events(np.array([0, stays]), starts, possible, similarity, events.venue, settings.node_budget)
    seconds = time.perf_counter() - started
    print(f"A member with {stays} two-night stays among {nightly} events a night: {seconds:.2f} s")


def preparing(count: int = 2_400_000, spellings: int = 410_000, known: int = 30_000, artists: int = 100_000) -> None:
    rng = np.random.default_rng(0)

    def names(size: int) -> np.ndarray:
        letters = rng.choice(list("aeioubcdfgklmnprst"), (size, 14))
        return np.array([f"{word[:7]} {word[7:]}" for word in map("".join, letters)], object)

    city, name, acts = rng.integers(300, size=spellings), names(spellings) + " Hall", names(artists)
    latitude, longitude = (rng.uniform(-50, 50, (300, 2))[city] + rng.normal(0, 0.04, (spellings, 2))).T
    places = pa.table({"name": name, "city": city.astype(str), "latitude": latitude, "longitude": longitude})
    events = places.take(rng.integers(spellings, size=count)).rename_columns({"name": "venue_name"})
    events = events.append_column("n", [np.arange(count)]).append_column("act", [rng.choice(acts, count)])
    with connect() as connection:
        for table, rows in {"places": places[:known], "listings": events, "artists": pa.table({"name": acts})}.items():
            connection.register(table, rows)
        connection.execute(MADE_UP_TABLES)
        no_venues = contract("major_venues").arrow_schema.empty_table().to_pandas()
        started = time.process_time()
        major = prepare(connection, no_venues, [], Settings().events).events
    print(f"Preparing {count:,} made-up events, {len(major):,} major: {time.process_time() - started:.0f} s of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--members", type=int, default=50_000)
    options = parser.parse_args()
    headliners(options.data / "ticketmaster")
    football_grounds(options.data / "events")
    busiest_member()
    preparing()
    recovery(options.members)
