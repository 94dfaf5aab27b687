"""The step that finds the major events and links stays to them (modules 1 to 3)."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nextstay.events.load import load_events, performer_order, venue_order
from nextstay.events.prepare import prepare
from nextstay.events.profiles import LinkedStays
from nextstay.events.reach import MARGIN_DAYS, Calendar, find_reach
from nextstay.events.similarity import Similarity, learn_vectors, nearest
from nextstay.models.context.events import Events
from nextstay.night.job import Job, run_sql
from nextstay.warehouse.contracts import contract
from nextstay.warehouse.tables import write_part

# A task links about this many stays, or fewer where they would have more possible events than this.
STAYS_PER_BLOCK = 400_000
POSSIBLE_EVENTS_PER_BLOCK = 4_000_000
_SAMPLE_RANGE = 2**20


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
    previous, settings = job.previous, job.settings.events
    if previous and "major_venues" in previous.records:
        previous_venues = previous.arrow("major_venues")
    else:
        previous_venues = contract("major_venues").arrow_schema.empty_table()
    with job.tables.connect() as connection:
        prepared = prepare(connection, previous_venues.to_pandas(), job.run.taken_down_events, settings)
    hotels = job.tables.arrow("hotels", ["hotel_id", "latitude", "longitude"]).sort_by("hotel_id").to_pandas()
    reach_km, venue_hotels = find_reach(prepared.venues, hotels, settings)
    _write_frame(job, "major_venues", prepared.venues.assign(reach_km=reach_km))
    _write_frame(job, "major_events", prepared.events)
    _write_frame(job, "event_performers", prepared.performers)
    _write_frame(job, "venue_hotels", venue_hotels)


def _write_frame(job: Job, table: str, rows: pd.DataFrame) -> None:
    job.write(table, pa.Table.from_pandas(rows, contract(table).arrow_schema, preserve_index=False))


def _write_profiles(job: Job, events: Events) -> None:
    settings, folder, calendar = job.settings.events, job.folder, Calendar.of(events)
    stays, booking_count = _stays(job, events), job.tables.rows("bookings")

    # Whole members, and a bounded number of stays whatever the size of the group.
    share = min(1.0, settings.max_training_stays / booking_count)
    is_sampled = F.pmod("key", F.lit(_SAMPLE_RANGE)) < share * _SAMPLE_RANGE
    sample = LinkedStays.of(stays.where(is_sampled).drop("key").toArrow(), calendar)
    venues, performers = learn_vectors(events, sample.owner, sample.starts, sample.possible, job.settings)
    for table, ids, vectors in [
        ("venue_neighbours", venue_order(job.tables), venues),
        ("performer_neighbours", performer_order(job.tables), performers),
    ]:
        thing, rank, neighbour, cosine = nearest(vectors, settings.neighbour_count)
        columns = [ids.take(thing), rank, ids.take(neighbour), cosine]
        job.write(table, pa.table(columns, names=contract(table).arrow_schema.names))

    event_ids = job.tables.arrow("major_events").sort_by("event_index")["event_id"].combine_chunks()
    similarity = Similarity.of(events, venues, performers, settings.venue_weight)
    shared = job.spark.sparkContext.broadcast((calendar, similarity, event_ids, events.venue))

    def link_block(block: tuple[pa.Scalar, ...], block_stays: pa.Table) -> pa.Table:
        calendar, similarity, event_ids, venue = shared.value
        linked, part = LinkedStays.of(block_stays, calendar), block[0].as_py()
        write_part(folder, "all_inclusive_profiles", part, linked.all_inclusive(event_ids))
        write_part(folder, "limited_profiles", part, linked.limited(event_ids, similarity, venue, settings.node_budget))
        return pa.table({"part": pa.array([part], pa.int64())})

    blocks = max(booking_count / STAYS_PER_BLOCK, len(sample.possible) / share / POSSIBLE_EVENTS_PER_BLOCK)
    block_count = 2 * int(1 + blocks / 2)
    stays = stays.withColumn("block", F.pmod("key", F.lit(block_count)).cast("int")).drop("key")
    # One task for each block: left to itself, Spark would give one core several and another none.
    by_block = stays.repartitionById(block_count, "block").groupBy("block")
    if by_block.applyInArrow(link_block, "part long").collect():
        job.add_written("all_inclusive_profiles")
        job.add_written("limited_profiles")
    shared.unpersist()


def _stays(job: Job, events: Events) -> DataFrame:
    reached = job.read("hotels").join(job.read("venue_hotels"), "hotel_id", how="left_semi")
    frames = {"bookings": job.read("bookings"), "hotels": F.broadcast(reached)}
    first_day, last_day = int(np.min(events.day)) - MARGIN_DAYS, int(np.max(events.day)) + MARGIN_DAYS
    return run_sql(job.spark, "events/stays", frames, first_day=first_day, last_day=last_day)
