"""The step that finds the major events and links stays to them (modules 1 to 3)."""

from functools import partial
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_matrix

from nextstay.contracts import contract
from nextstay.methods.events.reach import Calendar, find_reach
from nextstay.methods.events.similarity import Similarity, interests, nearest
from nextstay.methods.models.context.events import Events
from nextstay.methods.models.data import Floats, Ints
from nextstay.methods.models.mfev import learn_factors
from nextstay.night.job import Job
from nextstay.scoring.context.events import load_events, performer_order, venue_order
from nextstay.settings import Settings
from nextstay.steps.events.prepare import prepare
from nextstay.steps.events.profiles import LinkedStays, read_stays
from nextstay.storage import Location
from nextstay.warehouse.parts import member_parts
from nextstay.warehouse.tables import Part, Tables, write_part

POSSIBLE_EVENTS_PER_PART = 10_000_000  # A task holds a few numbers for each.


class _Linking(NamedTuple):
    """What every task needs. Spark broadcasts it with the task's function, once for each executor."""

    calendar: Calendar
    similarity: Similarity
    event_ids: pa.Array
    venue: Ints  # Of each event.


def link_events(job: Job) -> None:
    tables = job.tables
    if not tables.rows("events"):
        return job.skip("events", "events")
    if not tables.rows("venues"):
        if tables.rows("events") > job.settings.events.max_events_without_venues:
            job.warn(
                f"There are {tables.rows('events'):,} events and no venues table to tell the major ones by, so none is "
                "used. Add a venues file, crawl venues, or raise events.max_events_without_venues."
            )
            return job.skip("events", "venues")
        job.skip("choosing major venues", "venues")

    _write_major_events(job)
    events = load_events(job.tables)
    if not events:
        job.warn("No event is at a major venue. Check the names, coordinates and sizes of the venues.")
        return job.skip("events", "events at major venues")
    if not events.venue_hotels.nnz:
        return job.skip("event profiles", "hotels with coordinates near a major venue")
    with tables.connect() as connection:
        has_dates = connection.sql("SELECT 1 FROM bookings WHERE check_in <= check_out LIMIT 1").fetchall()
    return _write_profiles(job, events) if has_dates else job.skip("event profiles", "stay dates")


def _write_major_events(job: Job) -> None:
    previous_venues, settings = job.previous.arrow("major_venues"), job.settings.events
    with job.tables.connect() as connection:
        prepared = prepare(connection, previous_venues.to_pandas(), job.given.taken_down_events, settings, job.map)
    hotels = job.tables.arrow("hotels", ["hotel_id", "latitude", "longitude"]).sort_by("hotel_id").to_pandas()
    reach_km, venue_hotels = find_reach(prepared.venues, hotels, settings)
    _write_frame(job, "major_venues", prepared.venues.assign(reach_km=reach_km))
    _write_frame(job, "major_events", prepared.events)
    _write_frame(job, "event_performers", prepared.performers)
    _write_frame(job, "venue_hotels", venue_hotels)


def _write_frame(job: Job, table: str, rows: pd.DataFrame) -> None:
    job.write(table, pa.Table.from_pandas(rows, contract(table).arrow_schema, preserve_index=False))


def _write_profiles(job: Job, events: Events) -> None:
    settings, calendar = job.settings.events, Calendar.of(events)
    # Whole members, and a bounded number of stays whatever the size of the group.
    share = min(1.0, settings.max_training_stays / job.tables.rows("bookings"))
    with job.tables.connect() as connection:
        sample = LinkedStays.of(read_stays(connection, share), calendar)
    learnt = job.map(partial(_learn, job.settings), interests(events, sample.owner, sample.starts, sample.possible))
    ids = {"venue_neighbours": venue_order(job.tables), "performer_neighbours": performer_order(job.tables)}
    for table, (_, (thing, rank, neighbour, cosine)) in zip(ids, learnt, strict=True):
        columns = [ids[table].take(thing), rank, ids[table].take(neighbour), cosine]
        job.write(table, pa.table(columns, names=contract(table).arrow_schema.names))

    event_ids = job.tables.arrow("major_events").sort_by("event_index")["event_id"].combine_chunks()
    similarity = Similarity.of(events, learnt[0][0], learnt[1][0], settings.venue_weight)
    shared = _Linking(calendar, similarity, event_ids, events.venue)
    needed = len(sample.possible) / share / POSSIBLE_EVENTS_PER_PART
    parts = member_parts(job.tables, pieces=1 + int(needed / (1 + job.tables.rows("member_parts"))))
    counts = job.map(partial(_link_part, job.tables, job.folder, shared, settings.node_budget), parts)
    job.add_written("limited_profiles")
    job.add_query("all_inclusive_profiles", sum(counts), ["limited_profiles", "venue_hotels", "major_events"])


def _learn(settings: Settings, interest: csr_matrix) -> tuple[Floats, tuple[Ints, Ints, Ints, Floats]]:
    vectors = learn_factors(interest, settings.events.factors, settings.seed)
    return vectors, nearest(vectors, settings.events.neighbour_count)


def _link_part(tables: Tables, folder: Location, shared: _Linking, node_budget: int, part: Part) -> int:
    """Returns how many possible events its stays have."""
    calendar, similarity, event_ids, venue = shared
    with tables.connect(part) as connection:
        linked = LinkedStays.of(read_stays(connection), calendar)
    write_part(folder, "limited_profiles", part.number, linked.limited(event_ids, similarity, venue, node_budget))
    return len(linked.possible)
