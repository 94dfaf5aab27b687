"""Reading ``suggestion_members``: one member at a time from disk, or the rows of a query."""

from bisect import bisect_left
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nextstay.methods.models.data import Members, starts_of
from nextstay.methods.search.hybrid import Hybrid
from nextstay.scoring.arrays import to_searches
from nextstay.warehouse.tables import Tables

ROWS_PER_GROUP = 2048  # The fewest that DuckDB writes.


def load_hybrid(tables: Tables) -> Hybrid:
    return Hybrid.from_bytes(tables.arrow("suggestion_model", ["arrays"])["arrays"][0].as_py())


def to_searchers(rows: pa.Table, hotel_count: int) -> Members:
    hotel, booked_day = (np.array(pc.list_flatten(rows[name])) for name in ("hotel", "booked_day"))
    starts = starts_of(pc.list_value_length(rows["hotel"]).to_numpy())
    return Members.bare(hotel_count, starts, hotel, booked_day, to_searches(rows))


class MemberLookup:
    """Holds one id per row group in memory. The file stays open, so it can be read after retention has deleted it."""

    def __init__(self, tables: Tables) -> None:
        (path,) = tables.files("suggestion_members")
        self._file, self._lock = pq.ParquetFile(path, pre_buffer=False), Lock()
        self._hotel_count = tables.rows("hotels")
        metadata = self._file.metadata
        self._last_ids = [
            metadata.row_group(group).column(0).statistics.max for group in range(metadata.num_row_groups)
        ]
        self._nobody = Members.bare(self._hotel_count, np.zeros(2, np.int64), *np.zeros((2, 0), np.int32))

    def member(self, member_id: str | None) -> Members:
        """Without stays or searches, if the run does not know the id."""
        if member_id is None or (group := bisect_left(self._last_ids, member_id)) == len(self._last_ids):
            return self._nobody
        with self._lock:
            rows = self._file.read_row_group(group, use_threads=False)
        row = pc.index(rows["member_id"], member_id).as_py()
        return to_searchers(rows.slice(row, 1), self._hotel_count) if row >= 0 else self._nobody
