"""An input table as splits: streams of Arrow batches under our column names, each of which one task reads."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, pairwise

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nextstay.contracts import file_columns
from nextstay.errors import Message, NextstayError
from nextstay.plurals import counted
from nextstay.settings.inputs import InputSettings, TableSettings
from nextstay.sources.columns import FLAGS, column_of, likely_meant
from nextstay.sources.files import reading
from nextstay.sources.formats.delimited import MAX_ROW_BYTES, csv_batches, rows_as_batch
from nextstay.sources.formats.json_records import has_record_lines, json_batches
from nextstay.sources.formats.workbooks import sheet_rows
from nextstay.sources.layout import (
    Layout,
    column_positions,
    raw_file,
    raw_layouts,
    require_mapped_columns,
    selected_layout,
)
from nextstay.sources.locate import FETCHED_ENDING, file_stamps, query_name
from nextstay.sources.select import Selection
from nextstay.sources.values import BLANKS, IS_RAGGED, masked
from nextstay.storage import Location

SPLIT_BYTES = 48 * 2**20
BATCH_ROWS = 65_536
COMPRESSION_RATIO = 5  # A guess, by which the work on Parquet and packed files is divided.
MAX_FILES_NAMED = 5


@dataclass(frozen=True)
class Split:
    file: str  # What messages and rejected_rows call it.
    batches: Callable[[], Iterator[pa.Table]]  # Sent to a task, and called again if the task is retried.
    size: int  # About how many bytes its rows would take as CSV.
    headings: dict[str, str] = field(default_factory=dict)  # Our name -> the header's, if rows are lines of text.
    is_crawled: bool = False
    whole: "Split | None" = None  # To read instead of all pieces of its file, if one was cut inside a quoted value.
    # If its rows follow from files alone: each file, and a text that tells how and which part of it is read.
    origins: tuple[tuple[Location, str], ...] = ()


@dataclass(frozen=True)
class InputTable:
    name: str
    settings: InputSettings
    splits: list[Split]
    has_semicolons: bool = False
    ignored_columns: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    stamps: list[tuple[str, int, int | str]] = field(default_factory=list)  # Of its files, before they were read.
    columns: set[str] = field(default_factory=set)  # Ours that any of the user's files has.

    @property
    def size(self) -> int:
        return sum(split.size for split in self.splits)

    @property
    def uncut_splits(self) -> list[Split]:
        """For a reader that takes them in turn, and so need not risk a cut inside a quoted value."""
        return list({id(split.whole or split): split.whole or split for split in self.splits}.values())


def open_table(
    table: str,
    paths: Sequence[Location],
    settings: InputSettings,
    folder: Location | None = None,
    crawled: Collection[Location] = (),
) -> InputTable:
    """Reads only the headers. Files are named relative to ``folder``."""
    # What a crawl stored has our own column names, which the mapping of the user's files must not touch.
    mapped = settings.of(table)
    unmapped = mapped.model_copy(update={"columns": {}, "select": None})
    own: list[Layout] = []
    stamps, splits, errors = file_stamps(paths), [], []
    for path in paths:
        its_settings = unmapped if path in crawled else mapped
        try:
            for layout in raw_layouts(table, path, its_settings, own[-1] if own else None):
                own += [] if path in crawled else [layout]
                name = str(layout.file).removeprefix(f"{folder}/" if folder else "")
                name = query_name(table) if name.endswith(FETCHED_ENDING) else name
                with reading(table, layout.file):
                    splits += _splits(layout, its_settings, name, path in crawled)
        except NextstayError as error:
            errors += error.messages
    if len(errors) > MAX_FILES_NAMED:
        errors[MAX_FILES_NAMED:] = [
            Message(f"{counted(len(errors) - MAX_FILES_NAMED, 'more file')} of {table} cannot be read.")
        ]
    if errors:
        raise NextstayError(*errors)
    has_semicolons = any(layout.separator == ";" for layout in own)
    if mapped.select and own:
        own, selected = _selected(own, [split for split in splits if not split.is_crawled], mapped)
        splits = [*selected, *(split for split in splits if split.is_crawled)]
    require_mapped_columns(table, own, mapped)
    ignored = {heading: layout for layout in own for heading in layout.ignored}
    hints = [
        f"{table}: the column {masked(heading)!r} is ignored. Did you mean {meant!r}? "
        f"If so, map it in inputs.tables.{table}.columns."
        for heading, layout in ignored.items()
        if (meant := likely_meant(table, heading, file_columns(table).keys() - layout.columns - mapped.columns.keys()))
    ]
    columns = {name for layout in own for name in layout.columns}
    return InputTable(table, settings, splits, has_semicolons, sorted(map(masked, ignored)), hints, stamps, columns)


def _selected(layouts: list[Layout], raw: list[Split], settings: TableSettings) -> tuple[list[Layout], list[Split]]:
    """One split for all files, since the query may compare or add up any of their rows."""
    if not (selection := selection_over(layouts, settings)).files:
        return layouts, raw
    layout = selected_layout(layouts, settings)
    has_lines = all(split.headings for split in raw)
    headings = {ours: layout.header[place] for ours, place in layout.positions.items() if has_lines}
    name = raw[0].file if len(layouts) == 1 else f"{raw[0].file} or another file"
    batches = partial(_selected_batches, selection, layout)
    return [layout], [Split(name, batches, sum(split.size for split in raw), headings)]


def selection_over(layouts: list[Layout], settings: TableSettings) -> Selection:
    files = [
        replace(raw_file(layout), batches=partial(_batches, layout, settings, None))
        for layout in layouts
        if layout.positions
    ]
    return Selection(layouts[0].table, settings, files)


def _selected_batches(selection: Selection, layout: Layout) -> Iterator[pa.Table]:
    setting = f"inputs.tables.{layout.table}.select"
    for batch in selection.batches():
        if IS_RAGGED in batch.column_names:
            no_cells = dict.fromkeys(layout.positions, pa.nulls(len(batch), pa.string()))
            yield pa.table(no_cells | {IS_RAGGED: batch[IS_RAGGED]})
        else:
            yield named_batch(layout.table, setting, batch, selection.settings)


def named_batch(table: str, source: object, batch: pa.RecordBatch | pa.Table, settings: TableSettings) -> pa.Table:
    """Any batch of typed columns, as a split hands it on. ``source`` is what a message calls it."""
    columns = {}
    for name, place in column_positions(table, source, batch.column_names, settings).items():
        values = pa.chunked_array(batch[place]).combine_chunks() if isinstance(batch, pa.Table) else batch[place]
        try:
            wanted = "timestamp" if name.split()[0] in FLAGS else column_of(table, name).type
            columns[name] = _usable(
                values, "list" if column_of(table, name).kept else wanted
            )  # A list is kept as JSON.
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid, TypeError):
            raise NextstayError(
                f"{source}: {name} has the type {values.type}, which cannot be read as "
                f"{column_of(table, name).type}. Export it as text."
            ) from None
    return pa.table(columns)


def _usable(values: pa.Array, wanted: str) -> pa.Array:
    """The column in its own type if that suits ours, or else as text."""
    types = pa.types
    if types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if wanted in ("date", "timestamp") and (types.is_timestamp(values.type) or types.is_date(values.type)):
        return values.cast(pa.timestamp("us", getattr(values.type, "tz", None)), safe=False)
    if wanted in ("int", "long", "float", "double"):
        if types.is_decimal(values.type):
            return values.cast(pa.string()).cast(pa.float64())
        if types.is_integer(values.type) or types.is_floating(values.type):
            return values.cast(pa.float64(), safe=False)
    if types.is_nested(values.type) and wanted.startswith("list"):
        texts = [
            None if each is None else json.dumps(each, ensure_ascii=False, default=str) for each in values.tolist()
        ]
        return pa.array(texts, pa.string())
    if types.is_floating(values.type):
        # A data frame turns whole-number ids into floats as soon as one is missing. Large ones have lost digits.
        exact = 2.0 ** (53 if values.type == pa.float64() else 24)
        values = values.cast(pa.float64())
        is_whole, is_large = pc.equal(pc.floor(values), values), pc.greater_equal(pc.abs(values), exact)
        texts = pc.if_else(is_whole, values.cast(pa.int64(), safe=False).cast(pa.string()), values.cast(pa.string()))
        rounded = [f"{value:.15E}" for value in values.filter(is_large).to_pylist()]
        return pc.replace_with_mask(texts, is_large, pa.array(rounded, pa.string()))
    return values.cast(pa.string())


def _splits(layout: Layout, settings: TableSettings, name: str, is_crawled: bool) -> list[Split]:
    if layout.snapshot:
        return [
            Split(
                name, partial(_batches, replace(layout, snapshot=piece), settings, None), piece.size * COMPRESSION_RATIO
            )
            for piece in layout.snapshot.divided(SPLIT_BYTES // COMPRESSION_RATIO)
        ]
    file, is_text = layout.file, layout.format in ("csv", "json")
    size = file.size * (1 if is_text and not file.is_packed else COMPRESSION_RATIO)
    has_lines = layout.format in ("csv", "workbook")
    headings = {ours: layout.header[place].strip() for ours, place in layout.positions.items() if has_lines}

    def piece(span: tuple[int, int] | None, size: int, whole: Split | None = None) -> Split:
        origin = file.path, repr([name, file.entry, span, vars(layout) | {"file": None}])
        return Split(name, partial(_batches, layout, settings, span), size, headings, is_crawled, whole, (origin,))

    whole = piece(None, size)
    if size <= SPLIT_BYTES or file.is_packed:
        return [whole]
    if layout.format == "parquet":
        with file.open_seekable() as content:
            groups = pq.read_metadata(content).num_row_groups
        bounds = [*range(0, groups, 1 + groups * SPLIT_BYTES // size), groups]
    elif layout.encoding in ("utf-8", "utf-8-sig") and (has_lines or has_record_lines(file, layout.encoding)):
        bounds = _line_starts(layout, size)
    else:
        bounds = []
    return [piece(span, size // (len(bounds) - 1), whole) for span in pairwise(bounds)] or [whole]


def _line_starts(layout: Layout, size: int) -> list[int]:
    """Offsets that divide the rows evenly, or none if the lines do not end in line feeds."""
    with layout.file.open() as file:
        header = b"".join(file.readline(MAX_ROW_BYTES) for _ in range(layout.header_lines))
        if b"\r" in header.replace(b"\r\n", b""):
            return []
        starts, count = {len(header), size}, 1 + size // SPLIT_BYTES
        for number in range(1, count):
            file.seek(max(len(header), number * size // count))
            if file.readline(MAX_ROW_BYTES).endswith(b"\n"):
                starts.add(file.tell())
    return sorted(starts)


def _batches(layout: Layout, settings: TableSettings, span: tuple[int, int] | None) -> Iterator[pa.Table]:
    """``span`` is a range of bytes or, for Parquet, of row groups."""
    with reading(layout.table, layout.file):
        if layout.format == "csv":
            batches = csv_batches(layout, span)
        elif layout.snapshot:
            batches = (_typed_batch(layout, settings, batch) for batch in layout.snapshot.batches(_used(layout)))
        else:
            readers = {"json": _json_batches, "parquet": _parquet_batches, "workbook": _workbook_batches}
            batches = readers[layout.format](layout, settings, span)
        for batch in filter(len, batches):
            for name in layout.partitions.keys() - batch.column_names:
                batch = batch.append_column(
                    name, pa.repeat(pa.scalar(layout.partitions[name], pa.string()), len(batch))
                )
            yield batch


def _parquet_batches(layout: Layout, settings: TableSettings, span: tuple[int, int] | None) -> Iterator[pa.Table]:
    with layout.file.open_seekable() as content, pq.ParquetFile(content, coerce_int96_timestamp_unit="us") as file:
        for batch in file.iter_batches(BATCH_ROWS, span and list(range(*span)), _used(layout), use_threads=False):
            yield _typed_batch(layout, settings, batch)


def _used(layout: Layout) -> list[str]:
    return [layout.header[place] for place in sorted(set(layout.positions.values()))]


def _typed_batch(layout: Layout, settings: TableSettings, batch: pa.RecordBatch | pa.Table) -> pa.Table:
    if settings.select:
        return pa.table({name: batch[layout.header[place]] for name, place in layout.positions.items()})
    return named_batch(layout.table, layout.file, batch, settings)


def _json_batches(layout: Layout, settings: TableSettings, span: tuple[int, int] | None) -> Iterator[pa.Table]:
    """Writers leave out fields that are null, so each batch's columns are matched anew."""
    for batch in json_batches(layout.file, layout.encoding, span, layout.header):
        names = batch.column_names
        places = layout.positions if settings.select else column_positions(layout.table, layout.file, names, settings)
        yield pa.table({ours: batch[place] for ours, place in places.items()})


def _workbook_batches(layout: Layout, _settings: TableSettings, _span: object) -> Iterator[pa.Table]:
    rows = islice(sheet_rows(layout.file, layout.sheet), layout.title_rows + 1, None)
    filled = (row for row in rows if "".join(row).strip(BLANKS))
    while batch := list(islice(filled, BATCH_ROWS)):
        yield rows_as_batch(batch, layout)
