"""Sends and the bookings that followed them, from the ledger and a run's tables to arrays."""

import json
from datetime import date

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from nextstay.methods.models.data import Floats
from nextstay.resources import run_sql
from nextstay.warehouse import ledger
from nextstay.warehouse.ledger import Send
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import Part, Tables

WINDOW_DAYS = 14
FEATURE_COUNT = 9  # The columns of sql/experiments/features.sql.


def days_known(send: Send, as_of: date, days: int = WINDOW_DAYS) -> int:
    return min(max((as_of - send.send_date).days, 0), days)


def holdout_share(send: Send) -> float:
    return json.loads(send.rules).get("holdout", 0.0)


def connect_sends(
    tables: Tables, sends: list[Send], part: Part, days: int = WINDOW_DAYS, share: float = 1
) -> DuckDBPyConnection:
    """One range of members, with what sql/experiments/windows.sql makes. ``send`` there is a position in ``sends``."""
    db = tables.connect(part)
    ledger.attach(db, Warehouse(tables.root), only=sends, part=part)
    columns = {name: [getattr(send, name) for send in sends] for name in ("send_id", "campaign", "send_date")}
    db.from_arrow(pa.table(columns | {"send": np.arange(len(sends))})).create("sends")
    return run_sql(db, "experiments/windows", days=days, share=share)


def member_features(db: DuckDBPyConnection) -> Floats:
    """A row for each of the connection's ``subjects``: subject (from 0), member_id, day and known_until."""
    return np.column_stack(list(run_sql(db, "experiments/features").fetchnumpy().values()))
