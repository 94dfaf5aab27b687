"""Going on after an optional input or step has failed."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.night.checks import check_tables
from nextstay.night.job import Job
from nextstay.warehouse.manifest import Fallback, Pinned, PreviousTable

log = logging.getLogger(__name__)

# What the positions of hotels and of their places are worked out from.
NUMBERED_BY = ["hotel_id", "city", "destination", "region", "country"]


def fall_back(
    job: Job, pinned: Pinned, kind: Literal["input", "step"], name: str, tables: Sequence[str], reason: str
) -> None:
    """Put the last good ``tables`` in the job's record if they still fit tonight's others, or else empty ones."""
    last_good = {table: pinned.tables[table] for table in tables if table in pinned.tables}
    is_usable = job.step.on_failure != "empty" and len(last_good) == len(tables) and _still_fit(job, last_good)
    for table in tables:
        if is_usable:
            job.record.tables[table] = last_good[table].record
        else:
            job.write(table, contract(table).arrow_schema.empty_table())
    as_of = min(table.as_of for table in last_good.values()) if is_usable else None
    fallback = Fallback(kind=kind, name=name, reason=reason, tables=list(tables), as_of=as_of)
    log.warning("%s", fallback)
    job.record.fallbacks.append(fallback)


def _still_fit(job: Job, last_good: dict[str, PreviousTable]) -> bool:
    """They may name hotels or members that have gone, or number the hotels in another way."""
    if job.step.numbers_hotels:
        then = job.tables.with_records({"hotels": next(iter(last_good.values())).hotels})
        if then.arrow("hotels", NUMBERED_BY).sort_by("hotel_id") != job.tables.arrow("hotels", NUMBERED_BY).sort_by(
            "hotel_id"
        ):
            return False
    tables = job.record.tables | {name: table.record for name, table in last_good.items()}
    try:
        check_tables(replace(job, record=job.record.model_copy(update={"tables": tables})), last_good)
    except NextstayError:
        return False
    return True
