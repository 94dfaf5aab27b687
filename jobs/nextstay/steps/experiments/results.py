"""The step that counts what each arm of each send has booked."""

from datetime import timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstay.night.job import Job
from nextstay.resources import sql_rows
from nextstay.scoring.experiments import WINDOW_DAYS, connect_sends, days_known
from nextstay.warehouse.ledger import Send
from nextstay.warehouse.parts import member_parts
from nextstay.warehouse.tables import Part, Tables

TABLE = "campaign_results"
# Few bookings are cancelled later than this. Older sends keep their rows, so a night does not slow down year by year.
REFRESH_DAYS = 180


def count_results(job: Job) -> None:
    sends = job.given.ledger.sends()
    earlier = job.previous.arrow(TABLE)
    finished = set(earlier.filter(pc.field("days_known") == WINDOW_DAYS)["send_id"].to_pylist())
    unfinished = [send.send_date for send in sends if send.send_id not in finished]
    since = min([job.as_of - timedelta(REFRESH_DAYS), *unfinished])
    kept = pa.array([send.send_id for send in sends if send.send_date < since], pa.string())
    rows = [earlier.filter(pc.field("send_id").isin(kept))]
    if recent := [send for send in sends if send.send_date >= since]:
        rows.append(_count(job, recent).select(earlier.column_names).cast(earlier.schema))
    order = [(name, "ascending") for name in ("campaign", "send_date", "is_mailed", "arm")]
    job.write(TABLE, pa.concat_tables(rows).sort_by(order))


def _count(job: Job, sends: list[Send]) -> pa.Table:
    parts = pa.concat_tables(job.map(partial(_count_part, job.tables, sends), member_parts(job.tables)))
    keys = ["send", "arm", "is_mailed"]
    figures = [name for name in parts.column_names if name not in keys]
    totals = parts.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in figures])
    totals = totals.rename_columns({f"{name}_sum": name for name in figures})
    facts = {name: [getattr(send, name) for send in sends] for name in ("send_id", "campaign", "send_date")}
    for name, values in (facts | {"days_known": [days_known(send, job.as_of) for send in sends]}).items():
        totals = totals.append_column(name, pa.array(values).take(np.array(totals["send"], np.int64)))
    return totals


def _count_part(tables: Tables, sends: list[Send], part: Part) -> pa.Table:
    with connect_sends(tables, sends, part) as db:
        return sql_rows(db, "experiments/totals")
