"""Choosing among the rows that share a key.

Sorting a whole table by key would cost as much as the rest of the ingest. Few keys repeat, as a rule, so only their
rows go through Spark a second time.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from nextstay.night.job import Job
from nextstay.steps.ingest.faults import DUPLICATE, SHARED_ID
from nextstay.steps.ingest.rules import Rules
from nextstay.steps.ingest.storing import Judged
from nextstay.warehouse.files import replacing
from nextstay.warehouse.tables import connect


def set_repeats_aside(job: Job, judged: Judged, folder: Path) -> tuple[Judged, Judged] | None:
    """The rows whose ``_key`` stands alone, and the others. None if there are no others."""
    with connect() as connection:
        sound = f"{judged.for_duckdb} WHERE _reason IS NULL"
        keys = connection.sql(f"SELECT _key FROM {sound} GROUP BY _key HAVING count(*) > 1")
        if not len(keys := keys.order("_key").to_arrow_table()):
            return None
    folder.mkdir(parents=True)
    pq.write_table(keys, folder / "keys.parquet")
    judged.map(job, partial(_divide, folder))
    return replace(judged, folder=folder / "single"), replace(judged, folder=folder / "repeated")


def _divide(folder: Path, part: tuple[int, Path]) -> None:
    keys, rows = pq.ParquetFile(folder / "keys.parquet").read()[0].to_numpy(), pq.ParquetFile(part[1]).read()
    own = rows["_key"].to_numpy()
    is_repeated = (keys[keys[:-1].searchsorted(own)] == own) & np.array(rows["_reason"].is_null())
    for name, is_kept in {"single": ~is_repeated, "repeated": is_repeated}.items():
        with replacing(folder / name / part[1].name) as draft:
            pq.write_table(rows.filter(pa.array(is_kept)), draft, use_dictionary=False)


def reject_repeats(rows: DataFrame, key: list[str], given: list[str], rules: Rules) -> DataFrame:
    """Keeps one row of each key. ``key`` and ``given`` are quoted column names."""
    fullest = " + ".join(f"int({name} IS NULL)" for name in given)
    order = ["_is_crawled", *rules.preference, fullest, f"xxhash64({', '.join(given)})", "_file"]
    # Spark sorts by the first eight bytes of the first column before it compares rows, and ids often share theirs.
    window = f"PARTITION BY _key, {', '.join(key)} ORDER BY {', '.join(order)}"
    # The row before stands for the key's other rows, and is cheaper to reach than the first.
    differs = " AND ".join(f"lag({name}) OVER ({window}) != {name}" for name in rules.identity) or "false"
    reason = f"if(row_number() OVER ({window}) > 1, if({differs}, '{SHARED_ID}', '{DUPLICATE}'), NULL)"
    return rows.selectExpr("* EXCEPT (_reason)", f"{reason} AS _reason")
