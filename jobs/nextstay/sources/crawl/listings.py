"""The accumulated listings of all sources, and the events table that is made from them."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from nextstay.geo import EARTH_RADIUS_KM
from nextstay.resources import read_sql
from nextstay.sources.crawl.source import LISTING
from nextstay.sources.crawl.store import Store
from nextstay.sources.quoting import path_list
from nextstay.warehouse.tables import connect

SPAN = pa.schema(
    [
        ("area", pa.string()),
        ("latitude", pa.float64()),
        ("longitude", pa.float64()),
        ("radius_km", pa.int32()),
        ("since", pa.timestamp("us")),
        ("until", pa.timestamp("us")),
    ]
)


@dataclass(frozen=True)
class AreaCount:
    area: str
    stored: int
    found: int


class Listings:
    """A working copy in DuckDB. Nothing is stored before ``save``."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = connect()
        self._db.execute(_sql("macros").replace(":earth_radius_km", str(EARTH_RADIUS_KM)))
        if path := store.snapshot("listings"):
            self._db.execute(f"CREATE TABLE listings AS FROM read_parquet({path_list([path])}, hive_partitioning = 0)")
        else:
            columns = "NULL::TEXT AS event_id, NULL::TEXT AS source, *"
            self._db.from_arrow(LISTING.empty_table()).select(columns).create("listings")

    def compare(self, source: str, found: pa.Table, spans: list[dict[str, Any]]) -> list[AreaCount]:
        """How many events each area has in the ``spans`` that were searched in full: as stored, and as ``found``."""
        self._db.register("found", found)
        self._db.register("spans", pa.Table.from_pylist(spans, SPAN))
        self._db.execute(_sql("expected"), {"source": source})
        return [AreaCount(*row) for row in self._db.execute(_sql("area_counts")).fetchall()]

    def postpone_missing(self, source: str, areas: list[str], seen_at: datetime) -> int:
        """Mark the events that the last ``compare`` expected in these areas and did not find. Returns how many."""
        parameters = {"source": source, "areas": areas, "seen_at": seen_at}
        return self._db.execute(_sql("postpone_missing"), parameters).fetchall()[0][0]

    def add(self, source: str, found: pa.Table) -> None:
        self._db.register("found", found)
        self._db.execute(_sql("incoming"), {"source": source})
        self._db.execute(_sql("replace_listings"))
        self._db.execute(_sql("pair_listings"), {"source": source})

    def take_down(self, ids: list[str]) -> list[str]:
        """Blank the events with these ids. Returns every id that they have, at any source."""
        self._db.register("taken_down", pa.table({"id": pa.array(ids, pa.string())}))
        return sorted(set(chain(*self._db.execute(_sql("take_down")).fetchall())))

    def save(self) -> None:
        for table, rows in {"listings": self._db.table("listings"), "events": self._db.sql(_sql("events"))}.items():
            count = rows.aggregate("count(*)").fetchall()[0][0]
            self._store.add_snapshot(table, count, partial(_write_parquet, rows))


def _write_parquet(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    rows.write_parquet(str(path), compression="zstd")


def _sql(name: str) -> str:
    return read_sql(f"crawl/{name}")
