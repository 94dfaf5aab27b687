"""Finding the columns of a large source that need no cleaning, which is a quarter of Spark's work on a row."""

import duckdb

from nextstay.sources.columns import is_id
from nextstay.sources.text import literal
from nextstay.sources.values import NULL_WORDS
from nextstay.steps.ingest.cells import NO_NUMBER_OR_DATE
from nextstay.steps.ingest.sources import Source
from nextstay.steps.ingest.storing import SMALL_TABLE_ROWS
from nextstay.warehouse.tables import connect

# ASCII with no blank at either end, and no part of an address. An id also has no mark that a spreadsheet adds.
PLAIN_ID, PLAIN_TEXT = r"[\w-]+(?:[ :/][\w-]+)*", r"[\w.-]+(?:[ :/][\w.-]+)*"


def plain_columns(source: Source) -> set[str]:
    names = [name for name in source.types if source.is_text(name)]
    if source.rows <= SMALL_TABLE_ROWS or not names:
        return set()
    no_value = ", ".join(map(literal, [*NULL_WORDS, *NO_NUMBER_OR_DATE]))
    tests = (
        f'bool_and(regexp_full_match("{name}", {literal(PLAIN_ID if is_id(name) else PLAIN_TEXT)}) '
        f'AND "{name}" NOT IN ({no_value}))'
        for name in names
    )
    with connect() as connection:
        try:
            [(rows, *verdicts)] = connection.sql(
                f"SELECT count(*), {', '.join(tests)} FROM ({source.text_query()})"
            ).fetchall()
        except duckdb.Error:
            return set()  # Spark then reads the file too, and its error names it.
    # DuckDB sees only the well-formed rows, and a broken one can have an address in any column.
    return {
        name for name, is_plain in zip(names, verdicts, strict=True) if is_plain is not False and rows == source.rows
    }
