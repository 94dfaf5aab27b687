"""All that is done for a table before Spark starts, so that a wrong header or an unclear date is reported at once."""

from pathlib import Path

import duckdb

from nextstay.contracts import file_columns
from nextstay.errors import NextstayError
from nextstay.night.job import Job
from nextstay.settings.base import suggestion
from nextstay.sources.layout import Layout, find_layout, require_mapped_columns
from nextstay.sources.values import is_unknown_country_name, masked
from nextstay.steps.ingest.cells import CellReader
from nextstay.steps.ingest.sources import Source, prepare_sources
from nextstay.steps.ingest.survey import survey_table
from nextstay.warehouse.manifest import InputCounts

MAX_FILES_NAMED = 5


def prepare_table(
    job: Job, connection: duckdb.DuckDBPyConnection, table: str, scratch: Path
) -> tuple[list[Source], CellReader]:
    settings, paths = job.settings.inputs.of(table), job.given.inputs.files[table]
    # What a crawl stored has our own column names, which the mapping of the user's files must not touch.
    crawled = job.given.inputs.crawled
    unmapped = settings.model_copy(update={"columns": {}})
    layouts, errors = [], []
    for path in paths:
        try:
            layouts.append(find_layout(table, path, unmapped if path in crawled else settings))
        except NextstayError as error:
            errors.append(str(error))
    if len(errors) > MAX_FILES_NAMED:
        errors[MAX_FILES_NAMED:] = [f"{len(errors) - MAX_FILES_NAMED:,} more file(s) of {table} cannot be read."]
    if errors:
        raise NextstayError("\n".join(errors))
    own = [layout for layout in layouts if layout.path not in crawled]
    require_mapped_columns(table, own, settings)
    _report_ignored_columns(job, table, own)

    sources = prepare_sources(layouts, crawled, job.given.inputs.folder, scratch)
    cells = CellReader.of(table, sources, survey_table(connection, table, sources), settings, job.as_of)
    if names := [code for code in cells.countries.values() if is_unknown_country_name(code)]:
        job.warn(f"{table}: {len(names):,} country name(s) are not known, and stay as written: {', '.join(names[:5])}.")
    return sources, cells


def _report_ignored_columns(job: Job, table: str, layouts: list[Layout]) -> None:
    last_seen = {name: layout for layout in layouts for name in layout.ignored}
    if last_seen:
        job.record.inputs[table] = InputCounts(ignored_columns=sorted(map(masked, last_seen)))
    for name, layout in last_seen.items():
        if hint := suggestion(name, sorted(file_columns(table).keys() - layout.positions.keys())):
            remedy = f"If so, map it in inputs.tables.{table}.columns."
            job.warn(f"{table}: the column {masked(name)!r} is ignored.{hint} {remedy}")
