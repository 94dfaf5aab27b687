"""Running a night without the bookings that it is then tested on."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from pyspark.sql import Window
from pyspark.sql import functions as F
from scipy.sparse import csr_matrix

from nextstay.backtest.ingesting import ingest_history
from nextstay.errors import NextstayError
from nextstay.methods.models.data import Members
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.registry import MODELS
from nextstay.night.job import Job
from nextstay.night.runner import run_step, run_steps, start_run
from nextstay.scoring.arrays import key_limit, to_members
from nextstay.scoring.context.load import load_context
from nextstay.settings import Settings
from nextstay.steps.graph import STEPS
from nextstay.steps.ranker import choose_ranker
from nextstay.steps.train import train
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import Tables

SplitKind = Literal["time", "per-member"]

MAX_BOOKERS = 20_000
MAX_MEMBERS = 60_000  # For calibration, which needs those who booked nothing too.


@dataclass(frozen=True)
class Sample:
    members: Members
    truth: csr_matrix  # Members × hotels: 1 for a hotel booked in the test period.


@dataclass(frozen=True)
class Split:
    run: Manifest
    tables: Tables
    later: Tables  # The input as it was when the test period ended.
    settings: Settings
    context: ModelContext
    models: list[str]
    skipped: dict[str, str]
    bookers: Sample  # Members with a test booking.
    everyone: Sample


def run_split(
    folder: Path, input_dir: Path, as_of: date, settings: Settings, kind: SplitKind, ranker_age_days: int = 0
) -> Split:
    """The night's own steps, in a scratch warehouse at ``folder``, with every model trained."""
    warehouse = Warehouse.create(folder)
    run = start_run(warehouse, input_dir, as_of, settings)
    run_steps(warehouse, run, settings, ["ingest"])
    if kind == "time":
        end = as_of + timedelta(settings.horizon_days)
        later = ingest_history(warehouse, input_dir, end, settings, ("bookings", "hotels", "searches"))
        is_test = f"booked_at >= DATE '{as_of}'"
    else:
        later = warehouse.tables(run)
        run.fingerprint += "-per-member"
        run_step(warehouse, run, settings, "ingest", _hide_last_fifth)
        is_test = "booking_id NOT IN (SELECT booking_id FROM bookings)"

    names = list(STEPS)
    run_steps(warehouse, run, settings, names[1 : names.index("ranker")])
    context = load_context(warehouse.tables(run), settings, as_of)
    skipped = {name: lack for name, model in MODELS.items() if (lack := model.missing_input(context))}
    models = [name for name in MODELS if name not in skipped]
    run_step(warehouse, run, settings, "ranker", partial(choose_ranker, age_days=ranker_age_days))
    run_step(warehouse, run, settings, "train", partial(train, also=models))
    if context.has_searches:
        run_steps(warehouse, run, settings, ["suggestions"])

    tables = warehouse.tables(run)
    bookers, everyone = _samples(tables, later, is_test)
    if not bookers.members.counts.any():
        raise NextstayError(
            f"No member has both a booking before {as_of} and one to test on in the {settings.horizon_days} days from "
            "then. Pass an earlier --as-of, so that the horizon lies within the bookings."
        )
    return Split(run, tables, later, settings, context, models, skipped, bookers, everyone)


def _hide_last_fifth(job: Job) -> None:
    """The thesis's split: each member's earliest 80% of stays are for training."""
    member = Window.partitionBy("member_id")
    stays = job.read("bookings").where(~F.col("is_cancelled"))
    position = F.row_number().over(member.orderBy("booked_at", "booking_id"))
    is_training = position <= F.greatest(F.lit(1), F.floor(F.count("*").over(member) * 4 / 5))
    job.record.tables.update(job.run.steps["ingest"].tables)
    job.write("bookings", stays.withColumn("_is_training", is_training).where("_is_training"))


def _samples(tables: Tables, later: Tables, is_test: str) -> tuple[Sample, Sample]:
    with tables.connect() as connection:
        connection.read_parquet(later.files("bookings"), hive_partitioning=False).create_view("later")
        connection.execute(f"""
            CREATE TABLE truth AS SELECT member_id, list(DISTINCT hotel_index) AS truth
            FROM later JOIN hotels USING (hotel_id) SEMI JOIN members USING (member_id)
            WHERE NOT is_cancelled AND {is_test} GROUP BY member_id
        """)
        ((booker_count,),) = connection.execute("SELECT count(*) FROM truth").fetchall()

        def sample(join: str, limit: int) -> Sample:
            query = f"""
                SELECT member_histories.*, coalesce(truth, []) AS truth
                FROM member_histories {join} JOIN truth USING (member_id) WHERE key <= {limit} ORDER BY key
            """
            rows = connection.sql(query).to_arrow_table()
            members, booked = to_members(rows, tables.rows("hotels")), rows["truth"].combine_chunks()
            parts = (np.ones(len(booked.values), np.float32), np.array(booked.values), np.array(booked.offsets))
            return Sample(members, csr_matrix(parts, shape=members.matrix.shape))

        return (
            sample("INNER", key_limit(MAX_BOOKERS, booker_count)),
            sample("LEFT", key_limit(MAX_MEMBERS, tables.rows("members"))),
        )
