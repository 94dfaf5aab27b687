"""Looking at how a table spells its dates, numbers, countries and tiers before Spark reads it.

Whether 01/02/2026 is in January depends on the other rows. Knowing the spellings also keeps Spark's plan small: a
clean column gets a plain cast.
"""

from dataclasses import dataclass
from os.path import commonpath
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from nextstay.sources.columns import column_of
from nextstay.sources.layout import damaged_file
from nextstay.sources.text import literal, trimmed
from nextstay.steps.ingest.sources import Source

TIME_TYPES = ("date", "timestamp")
NUMBER_TYPES = ("int", "long", "float", "double")
PLAIN_TIME = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"


@dataclass(frozen=True)
class Survey:
    """For each column read as text, a stand-in for each of its spellings. Plain dates and whole numbers have none."""

    values: dict[str, pa.Array]

    def example(self, name: str, pattern: str) -> str | None:
        found = self.values[name].filter(pc.match_substring_regex(self.values[name], pattern))
        return pc.min(found).as_py()

    def all_match(self, name: str, pattern: str) -> bool:
        return not pc.match_substring_regex(self.values[name], pattern).false_count


def survey_table(connection: duckdb.DuckDBPyConnection, table: str, sources: list[Source]) -> Survey:
    found: dict[str, list[pa.Array]] = {}
    for source in sources:
        stand_ins = {name: sql for name in source.types if source.is_text(name) and (sql := _stand_in(table, name))}
        if not stand_ins:
            continue
        columns = ", ".join(f'{sql} AS "{name}"' for name, sql in stand_ins.items())
        sets = ", ".join(f'("{name}")' for name in stand_ins)
        query = f"SELECT * FROM (SELECT {columns} FROM ({source.text_query()})) GROUP BY GROUPING SETS ({sets})"
        try:
            rows = connection.sql(query).to_arrow_table()
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error:
            # DuckDB's message can quote a row.
            raise damaged_file(table, Path(commonpath(source.paths))) from None
        for name in stand_ins:
            found.setdefault(name, []).extend(rows[name].cast(pa.string()).drop_null().chunks)
    return Survey({name: pa.chunked_array(parts, pa.string()).unique() for name, parts in found.items()})


def _stand_in(table: str, name: str) -> str | None:
    """SQL that maps the values of one spelling to few distinct ones."""
    kind, text = column_of(table, name).type, trimmed(name)

    def is_spelled(pattern: str) -> str:
        return f'regexp_full_match("{name}", {literal(pattern)})'

    if kind in TIME_TYPES:
        plain, count = is_spelled(f"|{PLAIN_TIME}"), is_spelled(r"\d{9,}(?:\.\d*)?")
        any_clock = literal(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?")
        return (
            f"CASE WHEN {plain} THEN NULL WHEN {count} THEN regexp_replace({text}, '[0-9]', '1', 'g') "
            f"ELSE regexp_replace({text}, {any_clock}, '12:00') END"
        )
    if kind in NUMBER_TYPES:
        whole, fraction = is_spelled(r"|-?\d+"), is_spelled(r"-?\d+\.(?:\d\d?|\d{4,})")
        return f"CASE WHEN {whole} THEN NULL WHEN {fraction} THEN '0.5' ELSE {text} END"
    if name == "tier":
        return f"if(strlen(tier) = length(tier), NULL, {text})"  # ASCII has only one spelling.
    return text if name == "country" else None
