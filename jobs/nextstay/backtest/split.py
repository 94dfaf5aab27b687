"""Running a night without the bookings that it is then tested on."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from typing import Literal

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.backtest.ingesting import ingest_history, ingest_strictly
from nextstay.errors import NextstayError
from nextstay.methods.models.data import Members
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.registry import MODELS
from nextstay.night.graph import Step
from nextstay.night.job import Job
from nextstay.night.runner import run_steps
from nextstay.night.start import start_run
from nextstay.scoring.arrays import key_limit, to_members
from nextstay.scoring.context.load import load_context
from nextstay.settings import Settings
from nextstay.steps.graph import NIGHT
from nextstay.steps.ranker import choose_ranker
from nextstay.steps.train import train
from nextstay.storage import Location
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import ROWS_PER_SMALL_GROUP, Tables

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
    folder: Location,
    input_dir: Location | None,
    as_of: date,
    settings: Settings,
    kind: SplitKind,
    ranker_age_days: int = 0,
    every_model: bool = True,
) -> Split:
    """The night's own steps, in a scratch warehouse at ``folder``, by default with every model trained."""
    warehouse = Warehouse.create(folder)
    run = start_run(warehouse, input_dir, as_of, settings)
    ingest_strictly(warehouse, run, settings)
    if kind == "time":
        end = as_of + timedelta(settings.horizon_days)
        later = ingest_history(warehouse, input_dir, end, settings, ("bookings", "hotels", "searches"))
        is_test = f"booked_at >= DATE '{as_of}'"
    else:
        later = warehouse.tables(run).of_people()
        _hide_last_fifth(warehouse, run, settings)
        is_test = "booking_id NOT IN (SELECT booking_id FROM bookings)"

    graph = NIGHT.strict().with_changes("ranker", function=partial(choose_ranker, age_days=ranker_age_days))
    run_steps(warehouse, run, settings, graph.up_to("ranker"))
    context = load_context(warehouse.tables(run), settings, as_of)
    skipped = {name: lack for name, model in MODELS.items() if (lack := model.missing_input(context))}
    models = [name for name in MODELS if every_model and name not in skipped]
    graph = graph.with_changes("train", function=partial(train, also=models))
    run_steps(warehouse, run, settings, graph.up_to("train", *["suggestions"] * context.has_searches))

    tables = warehouse.tables(run)
    bookers, everyone = _samples(tables, later, is_test)
    if not bookers.members.counts.any():
        raise NextstayError(
            f"No member has both a booking before {as_of} and one to test on in the {settings.horizon_days} days from "
            "then. Pass an earlier --as-of, so that the horizon lies within the bookings."
        )
    return Split(run, tables, later, settings, context, models, skipped, bookers, everyone)


def _hide_last_fifth(warehouse: Warehouse, run: Manifest, settings: Settings) -> None:
    """The thesis's split: each member's earliest 80% of stays are for training."""
    step = Step("split", "", reads=("bookings",), writes=("bookings",))
    job = Job.of(warehouse, run, settings, step, warehouse.new_step_folder("split", step.name))
    with job.tables.connect() as connection:
        stays = connection.sql("""
            FROM bookings WHERE NOT is_cancelled
            QUALIFY row_number() OVER (PARTITION BY member_id ORDER BY booked_at, booking_id)
                <= greatest(1, count(*) OVER (PARTITION BY member_id) * 4 // 5)
            ORDER BY member_id
        """)
        job.write_sorted("bookings", stays, ROWS_PER_SMALL_GROUP)
    run.steps[step.name] = job.record


def _samples(tables: Tables, later: Tables, is_test: str) -> tuple[Sample, Sample]:
    with tables.connect() as connection:
        later.relation(connection, "bookings").create_view("later")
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
