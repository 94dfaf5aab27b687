"""The report's queries on one run."""

from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

from nextstay.resources import read_sql
from nextstay.warehouse.manifest import Manifest, TableRecord
from nextstay.warehouse.tables import Part, Tables

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# These have several rows for each member. Reading them whole would take a large night many seconds.
SAMPLED_TABLES = ("recommendations", "new_hotel_recommendations", "hotel_event_recommendations")
SAMPLE_ROWS = 500_000
SAMPLE_FILES = 8


@dataclass(frozen=True)
class Rows:
    connection: "DuckDBPyConnection"
    run: Manifest

    def of(self, query: str, needs: str | None = None) -> list[dict[str, Any]]:
        """``query`` is SQL, or a file under sql/. It has no rows if the run lacks the table ``needs``."""
        if needs and needs not in self.run.tables:
            return []
        return self.connection.sql(query if " " in query else read_sql(query)).to_arrow_table().to_pylist()


def sample_large_tables(connection: "DuckDBPyConnection", tables: Tables) -> list[str]:
    """Replace their views by samples, and return their names.

    A file holds a range of members in order of id, so the first members of evenly spaced files are quick to read.
    """
    large = [name for name in SAMPLED_TABLES if tables.rows(name) > 2 * SAMPLE_ROWS]
    for name in large:
        files, slices = tables.records[name].files, []
        count = min(len(files), SAMPLE_FILES)
        for number in range(count):
            record = TableRecord(files=[files[number * len(files) // count]], rows=0)
            rows = tables.with_records({name: record}).relation(connection, name)
            [(end,)] = rows.select("member_id").limit(1, offset=SAMPLE_ROWS // count).fetchall() or [(None,)]
            slices.append(Part(end=end).of(rows))
        reduce(lambda one, other: one.union(other), slices).create_view(name)
    return large
