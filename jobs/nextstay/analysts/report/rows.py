"""The report's queries on one run."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nextstay.resources import read_sql
from nextstay.warehouse.manifest import Manifest, TableRecord

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# These have several rows for each member. Reading them whole would take a large night many seconds.
SAMPLED_TABLES = ("recommendations", "new_hotel_recommendations", "hotel_event_recommendations")
SAMPLE_ROWS = 1_000_000


@dataclass(frozen=True)
class Rows:
    connection: "DuckDBPyConnection"
    run: Manifest

    def of(self, query: str, needs: str | None = None) -> list[dict[str, Any]]:
        """``query`` is SQL, or a file under sql/. It has no rows if the run lacks the table ``needs``."""
        if needs and needs not in self.run.tables:
            return []
        return self.connection.sql(query if " " in query else read_sql(query)).to_arrow_table().to_pylist()


def samples(run: Manifest) -> dict[str, TableRecord]:
    """Evenly spaced files of each large table, as its night wrote them. A file holds a range of members."""
    sampled = {}
    for name in SAMPLED_TABLES:
        table = run.tables[name]
        if (count := math.ceil(len(table.files) * SAMPLE_ROWS / max(table.rows, 1))) < len(table.files):
            files = [table.files[(2 * number + 1) * len(table.files) // (2 * count)] for number in range(count)]
            sampled[name] = TableRecord(files=files, rows=table.rows * count // len(table.files))
    return sampled
