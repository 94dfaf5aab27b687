"""The step that counts, for each coming event and hotel in its reach, who is interested and who has booked."""

from datetime import date, timedelta
from functools import partial

import pyarrow as pa

from nextstay.night.job import Job
from nextstay.resources import run_sql, sql_rows
from nextstay.warehouse.parts import member_parts
from nextstay.warehouse.tables import Part, Tables


def count_demand(job: Job) -> None:
    if not job.tables.rows("major_events"):
        return
    lead, horizon = job.settings.events.min_lead_days, job.settings.horizon_days
    period = {"first_day": job.as_of + timedelta(lead), "last_day": job.as_of + timedelta(horizon)}
    interest, stays = zip(*job.map(partial(_count_part, job.tables, period), member_parts(job.tables)), strict=True)
    with job.tables.connect() as db:
        db.register("interest", pa.concat_tables(interest)).register("stays", pa.concat_tables(stays))
        run_sql(db, "demand/pairs", as_of=job.as_of, **period)
        job.write("event_demand", sql_rows(db, "demand/events"))


def _count_part(tables: Tables, period: dict[str, date], part: Part) -> list[pa.Table]:
    with tables.connect(part) as db:
        return [sql_rows(db, f"demand/{name}", **period) for name in ("interest", "stays")]
