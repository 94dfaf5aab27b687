"""The steps behind member_values. One learns from all members; the other goes member by member, so updates rerun it."""

from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit

from nextstay.methods.experiments.uplift import UpliftModel
from nextstay.methods.models.data import day_number
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.ranking.examples import label_window
from nextstay.methods.ranking.features import describe_members
from nextstay.methods.ranking.learning import learn_activity
from nextstay.methods.ranking.level import FEWEST_BOOKERS
from nextstay.methods.ranking.ranker import LogOdds, Ranker
from nextstay.night.job import Job
from nextstay.resources import run_sql, sql_rows
from nextstay.scoring.arrays import load_hotels, read_histories, sample_members, to_members
from nextstay.scoring.experiments import member_features
from nextstay.scoring.stored_models import load_levelled_method
from nextstay.steps.ranker import is_calibrated
from nextstay.storage import Location
from nextstay.warehouse.parts import member_parts
from nextstay.warehouse.tables import Part, Tables, write_part

SAMPLED_MEMBERS = 200_000


def learn_values(job: Job) -> None:
    parts = job.map(partial(_spend_of_part, job.tables, job.as_of, job.settings.horizon_days), member_parts(job.tables))
    spend, periods = np.sum(parts, axis=0)
    activity = _activity(job)
    row = {"activity": activity and activity.to_bytes(), "typical_spend": max(spend, 0) / periods if periods else None}
    job.write("value_model", pa.Table.from_pylist([row]))


def _spend_of_part(tables: Tables, as_of: date, horizon: int, part: Part) -> tuple[float, float]:
    with tables.connect(part) as db:
        run_sql(db, "values/spend", as_of=as_of, horizon=horizon)
        return db.execute("SELECT coalesce(sum(spend), 0), coalesce(sum(periods), 0) FROM spending").fetchall()[0]


def _activity(job: Job) -> LogOdds | None:
    """The ranker's model of who books, so that the chance agrees with the lists' scores. Without one, it is learnt."""
    method = load_levelled_method(job.tables)
    if isinstance(method, Ranker) and is_calibrated(method.summary):
        return method.activity
    context = ModelContext(day_number(job.as_of), job.settings.horizon_days, load_hotels(job.tables))
    window = label_window(sample_members(job.tables, SAMPLED_MEMBERS), context, context.day - context.horizon_days)
    if (window.known.counts[window.bookers] > 0).sum() < FEWEST_BOOKERS:
        return None
    features = describe_members(window.known, window.context.day)
    return learn_activity(features, window.later.counts > 0, job.settings)


def value_members(job: Job) -> None:
    parts = list(enumerate(job.tables.files("member_histories")))
    job.map(partial(_value_part, job.tables, job.as_of, job.settings.horizon_days, job.folder), parts)
    job.add_written("member_values")


def _value_part(tables: Tables, as_of: date, horizon: int, folder: Location, part: tuple[int, str]) -> None:
    number, file = part
    histories = read_histories(file).sort_by("member_id")
    if not len(histories):
        return
    ids = histories["member_id"]
    model: dict[str, Any] = next(iter(tables.arrow("value_model").to_pylist()), {})
    chance, uplift = np.full((2, len(ids)), np.nan)
    if model.get("activity"):
        features = describe_members(to_members(histories, tables.rows("hotels")), day_number(as_of))
        chance = expit(LogOdds.from_bytes(model["activity"]).predict(features))
    # The range ends just after the last id.
    with tables.only(["bookings", "searches"]).connect(Part(number, ids[0].as_py(), ids[-1].as_py() + "\1")) as db:
        db.register("listed", pa.table({"subject": np.arange(len(ids)), "member_id": ids}))
        # An update knows bookings from after the as-of date, and they count.
        subjects = "SELECT *, ?::DATE AS day, 'infinity'::TIMESTAMP AS known_until FROM listed"
        db.execute(f"CREATE TABLE subjects AS {subjects}", [as_of])
        run_sql(db, "values/spend", as_of=as_of, horizon=horizon)
        rows = sql_rows(db, "values/members", typical_spend=model.get("typical_spend"))
        for stored in tables.arrow("uplift_model")["arrays"].to_pylist():
            uplift = UpliftModel.from_bytes(stored).uplift(member_features(db))
    revenue = chance * rows["spend_if_booking"].to_numpy()
    for name, values in {"booking_chance": chance, "expected_revenue": revenue, "uplift": uplift}.items():
        rows = rows.append_column(name, pa.array(values.astype(np.float32), from_pandas=True))
    write_part(folder, "member_values", number, rows)
