"""Reading a table's splits into validated rows. The caller decides where the tasks run and where the rows go."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from nextstay.errors import NextstayError
from nextstay.sources.formats.delimited import QuoteError
from nextstay.sources.joining import joined
from nextstay.sources.locate import file_stamps
from nextstay.sources.merges import MEMBER_VERSION, NO_MERGES
from nextstay.sources.parsed import ParsedFiles
from nextstay.sources.parsing.formats import Clues, Formats, detect_formats
from nextstay.sources.repeats import resolve_repeats
from nextstay.sources.rows import concatenated, query, row_schema, with_schema
from nextstay.sources.splits import InputTable, Split
from nextstay.sources.summary import DELETED, DUPLICATE, Summary
from nextstay.sources.validate import Context, validate_rows, with_keys
from nextstay.sources.values import FILE, IS_RAGGED
from nextstay.storage import location
from nextstay.warehouse.erasures import Erasures

# The formats of a table of this size are guessed from its first rows, which spares it a second reading.
GUESS_FORMATS_FROM_BYTES = 2**23
SAMPLE_ROWS = 20_000


def read_split(
    split: Split, context: Context, summary: Summary, parsed: ParsedFiles | None = None
) -> Iterator[pa.Table]:
    """A task's work. A fault of the file goes into the summary, since Spark would wrap an exception in its own."""
    try:
        validated = (validate_rows(batch, split, context, summary) for batch in split.batches())
        for rows in parsed.rows(split, validated, summary) if parsed else validated:
            yield with_keys(rows, context)
    except NextstayError as error:
        if isinstance(error, QuoteError) and split.whole:
            summary.badly_cut.add(split.file)
        else:
            summary.errors.append(str(error))


def scan_table(source: InputTable, context: Context, run: Callable[[list[Split], Context], list[Summary]]) -> Summary:
    """Have ``run`` call ``read_split`` on each split, and add up what they found.

    Only all rows together show how dates and numbers are written, and whether a file was cut between rows. If either
    was assumed wrongly, ``run`` is called again and must discard what it got before.
    """
    settings, splits = source.settings.of(source.name), source.splits

    def formats_shown(clues: Clues) -> Formats:
        return detect_formats(source.name, clues, settings, source.has_semicolons)

    context = replace(context, formats=formats_shown(Clues()), has_semicolons=source.has_semicolons)
    if source.size >= GUESS_FORMATS_FROM_BYTES:
        sample = Summary()
        with suppress(NextstayError):
            for batch in islice(joined(splits)[0].batches(), 1):
                validate_rows(batch.slice(0, SAMPLE_ROWS), splits[0], context, sample)
            context = replace(context, formats=formats_shown(sample.clues))
    while True:
        summary = Summary.total(run(joined(splits), context))
        if file_stamps(location(path) for path, _, _ in source.stamps) != source.stamps:
            raise NextstayError(
                f"A file of {source.name} changed while it was being read. Run again when its export is complete."
            )
        if summary.badly_cut:
            wholes = {split.file: split.whole for split in splits if split.whole and split.file in summary.badly_cut}
            splits = [*(split for split in splits if split.file not in wholes), *wholes.values()]
        elif summary.errors:
            raise NextstayError(min(summary.errors))
        elif (formats := formats_shown(summary.clues)) != context.formats:
            context = replace(context, formats=formats)
        else:
            return summary


def read_table(
    source: InputTable,
    columns: Collection[str] | None = None,
    context: Context | None = None,
    where: pc.Expression | None = None,
    summary: Summary | None = None,
) -> pa.Table:
    """The used and the rejected rows in memory: for a small table, or a narrow ``where`` about its key.

    ``summary`` gains the tallies and clues of all rows.
    """
    schema = row_schema(source.name, source.settings.of(source.name).keep)
    batches: list[pa.Table] = []

    def narrowed(split: Split) -> Iterator[pa.Table]:
        for batch in split.batches():
            wanted = [*(columns or batch.column_names), FILE, IS_RAGGED, "is_deleted"]
            yield batch.select([name for name in batch.column_names if name in wanted or name.split()[0] in wanted])

    def run(splits: list[Split], context: Context) -> list[Summary]:
        found = Summary()
        narrow = [replace(split, batches=partial(narrowed, split)) for split in splits]
        read = (with_schema(rows, schema) for split in narrow for rows in read_split(split, context, found))
        batches[:] = [rows if where is None else rows.filter(where) for rows in read]
        return [found]

    scanned = scan_table(source, context or Context(source.name, source.settings, date.today(), datetime.max), run)
    if summary:
        summary.tallies, summary.clues = scanned.tallies, scanned.clues
    return resolve_repeats(source.name, concatenated(source.name, batches), Summary())


def read_links(members: InputTable, context: Context) -> pa.Table:
    """``member_id`` and ``merged_into`` of each member's current rows. A merged profile is often marked as deleted."""
    if "merged_into" not in members.columns:
        return NO_MERGES
    versions = members.columns & {"is_current", "updated_at"}
    where = None if versions else pc.field("merged_into").is_valid()
    # The erased take part, since a profile that is merged with one of theirs is the same person's.
    context = replace(context, erasures=Erasures(), merges=None)
    rows = read_table(members, ["member_id", "merged_into", *versions], context, where)
    return query(
        f"""
        SELECT member_id, merged_into
        FROM given SEMI JOIN (FROM given WHERE merged_into IS NOT NULL) USING (member_id)
        WHERE coalesce(_reason IN ('{DELETED}', '{DUPLICATE}'), true)
        QUALIFY {MEMBER_VERSION} = max({MEMBER_VERSION}) OVER (PARTITION BY member_id)
        """,
        rows.select(["member_id", "merged_into", "is_current", "updated_at", "_reason"]),
    )
