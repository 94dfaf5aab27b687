"""Working out a file's dialect, and where our columns are in it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from nextstay.errors import NextstayError, about_file
from nextstay.settings.base import suggestion
from nextstay.settings.inputs import TableSettings
from nextstay.sources.columns import FLAGS, is_id, lacking, mapping_of, match_header, name_key, setting_of
from nextstay.sources.files import InputFile, files_at, reading
from nextstay.sources.formats.json_records import json_records
from nextstay.sources.formats.workbooks import sheet_names, sheet_rows
from nextstay.sources.lakehouse.folders import pinned, table_folder, version_format
from nextstay.sources.lakehouse.parts import Snapshot
from nextstay.sources.lakehouse.snapshots import open_snapshot
from nextstay.sources.select import RawFile, Selection
from nextstay.sources.values import ADDRESS, BLANKS, masked
from nextstay.storage import Location

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 30
SAMPLE_CHARACTERS = 2**16
SAMPLE_RECORDS = 20_000


class MissingColumnsError(NextstayError):
    def __init__(self, message: str, rows: Sequence[list[str]] = ()) -> None:
        super().__init__(message)
        self.rows = rows  # Those among which the header is, if the file has one. The others are people's data.


@dataclass(frozen=True)
class Layout:
    table: str
    file: InputFile
    format: str
    header: list[str]
    positions: dict[str, int]  # Our name -> its place in the header.
    width: int  # Cells in a well-formed row.
    partitions: dict[str, str | None] = field(default_factory=dict)  # Our name -> its value in a folder's name.
    title_rows: int = 0
    header_lines: int = 0  # Lines of text in front of the first row.
    separator: str = ""
    encoding: str = ""
    sheet: str = ""
    snapshot: Snapshot | None = None  # Of a Delta or Iceberg table, whose folder is ``file``.

    @property
    def columns(self) -> set[str]:
        return {*self.positions, *self.partitions}

    @property
    def ignored(self) -> list[str]:
        return [name for place, name in enumerate(self.header) if name.strip() and place not in self.positions.values()]


def find_layouts(table: str, path: Location, settings: TableSettings) -> list[Layout]:
    """One for the file, or for each file in a ZIP file. Under a `select`, it is of what that makes of the file."""
    layouts = raw_layouts(table, path, settings)
    return [selected_layout([each], settings) if settings.select and each.positions else each for each in layouts]


def raw_layouts(table: str, path: Location, settings: TableSettings, like: Layout | None = None) -> list[Layout]:
    """The same before any `select`, for which columns keep their own names. ``like`` is of another of its files."""
    if version_format(version := pinned(path)):
        return [_snapshot_layout(table, version, settings)]
    finders = {"json": _json_layout, "workbook": _workbook_layout, "parquet": _parquet_layout}
    layouts: list[Layout] = []
    for file in files_at(table, path):
        with reading(table, file):
            if file.format == "zip":
                raise NextstayError(about_file(file, "is a ZIP file inside another. Unzip it first."))
            find = finders.get(file.format) or partial(_text_layout, like=layouts[-1] if layouts else like)
            layouts.append(find(table, file, settings))
    return layouts


def require_mapped_columns(table: str, layouts: list[Layout], settings: TableSettings) -> None:
    """A slip in the mapping of an optional column would otherwise drop the column unnoticed."""
    for ours, theirs in mapping_of(settings).items():
        if theirs and layouts and not any(ours in layout.columns for layout in layouts):
            raise NextstayError(
                f"{layouts[0].file} has no column {theirs!r}.{masked(suggestion(theirs, layouts[0].header))} "
                f"Correct {setting_of(table, ours)}."
            )


def raw_file(layout: Layout) -> RawFile:
    """What a `select` is told of the file, as yet without its rows."""
    types = dict.fromkeys([*layout.positions, *layout.partitions], pa.string())
    if layout.snapshot:
        types |= {name: layout.snapshot.schema.types[place] for name, place in layout.positions.items()}
    elif layout.format == "parquet":
        with layout.file.open_seekable() as content, pq.ParquetFile(content, coerce_int96_timestamp_unit="us") as file:
            types |= {name: file.schema_arrow.types[place] for name, place in layout.positions.items()}
    return RawFile(pa.schema(types), layout.separator == ";")


def selected_layout(layouts: list[Layout], settings: TableSettings) -> Layout:
    """Where our columns are in what the table's `select` makes of these files."""
    raw = layouts[0]
    header = Selection(raw.table, settings, list(map(raw_file, layouts))).header()
    setting = f"inputs.tables.{raw.table}.select"
    positions = column_positions(raw.table, setting, header, settings)
    if missing := lacking(raw.table, positions):
        raise NextstayError(
            f"{setting} gives no column {', '.join(missing)}. Its columns: {masked(', '.join(header))[:400]}. "
            f"Name them with AS, or map yours to ours under [inputs.tables.{raw.table}.columns]."
        )
    return replace(raw, header=header, positions=positions, partitions={})


def _text_layout(table: str, file: InputFile, settings: TableSettings, like: Layout | None) -> Layout:
    with file.open_text(settings.encoding) as text:
        sample, encoding = text.read(SAMPLE_CHARACTERS), text.encoding

    @cache
    def rows_by(separator: str) -> list[list[str]]:
        return list(islice(csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True), 200))

    def merit(separator: str) -> tuple[tuple[int, int], int]:
        """Punctuation in a name does not matter, so only the number of cells shows that "name;" has a separator."""
        of_header, place = _best_header(table, rows_by(separator), settings)
        return of_header, len(rows_by(separator)[place]) if rows_by(separator) else 0

    # The search takes longer than reading a day's rows, so it is spared where the last file's header stands again.
    top = rows_by(like.separator)[: like.title_rows + 1] if like and like.separator and like.header[1:] else []
    if like and top[-1:] == [like.header]:
        separator = like.separator
    else:
        separator = max(SEPARATORS, key=merit)
        top = rows_by(separator)
    layout = _layout(table, file, "csv", top, settings)
    above = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    list(islice(above, layout.title_rows + 1))
    layout = replace(layout, header_lines=above.line_num)
    if len(layout.header) == 1 and not any(is_id(name) or name == "email" for name in layout.positions):
        # In a bare list of names, a comma belongs to the name: Earth, Wind & Fire.
        return replace(layout, separator="\t", encoding=encoding)
    rows = rows_by(separator)[layout.title_rows + 1 :]
    return replace(layout, separator=separator, encoding=encoding, width=_row_width(layout.header, rows))


def _row_width(header: list[str], rows: list[list[str]]) -> int:
    """The header's width, unless only the header or only the rows end in a separator."""
    if set(map(len, rows)) == {len(header)}:
        return len(header)
    named = max(place for place, name in enumerate(header, 1) if name.strip())
    fitting = [row for row in rows if len(row) >= named and "".join(row).strip()]
    widths = Counter(len(header) if "".join(row[len(header) :]).strip() else len(row) for row in fitting)
    return max(sorted(widths, key=lambda width: width != len(header)), key=widths.__getitem__, default=len(header))


def _workbook_layout(table: str, file: InputFile, settings: TableSettings) -> Layout:
    names = sheet_names(file)
    chosen = [name for name in names if name_key(name) == name_key(settings.sheet or table)]
    if settings.sheet and not chosen:
        raise NextstayError(
            about_file(file, f"has no sheet {settings.sheet!r}.", f"Set inputs.tables.{table}.sheet to one of {names}.")
        )
    layouts, errors = [], []
    for name in chosen or names:
        rows = list(islice(sheet_rows(file, name), MAX_TITLE_ROWS + 1))
        try:
            layouts.append(replace(_layout(table, file, "workbook", rows, settings), sheet=name))
        except NextstayError as error:
            errors.append(error)
    if not layouts:
        raise errors[0]
    if len(layouts) > 1:
        raise NextstayError(
            about_file(
                file,
                f"has the columns of {table} on several sheets: {', '.join(layout.sheet for layout in layouts)}. "
                "Save each as a file of its own.",
                f"Put those in a folder {table}/, or choose one sheet with inputs.tables.{table}.sheet.",
            )
        )
    return layouts[0]


def _parquet_layout(table: str, file: InputFile, settings: TableSettings) -> Layout:
    with file.open_seekable() as content:
        return _layout(table, file, "parquet", [pq.read_schema(content).names], settings)


def _snapshot_layout(table: str, version: Location, settings: TableSettings) -> Layout:
    folder = InputFile(table_folder(version))
    with reading(table, folder):
        snapshot = open_snapshot(version)
    return replace(_layout(table, folder, "snapshot", [snapshot.schema.names], settings), snapshot=snapshot)


def _json_layout(table: str, file: InputFile, settings: TableSettings) -> Layout:
    # A query must know every field before it starts.
    records = islice(json_records(file, settings.encoding), None if settings.select else SAMPLE_RECORDS)
    names = list(dict.fromkeys(name for record in records for name in record))
    with file.open_text(settings.encoding) as text:
        if not names:  # An empty list is a table without rows.
            return Layout(table, file, "json", [], {}, 0, encoding=text.encoding)
        return replace(_layout(table, file, "json", [names], settings), encoding=text.encoding)


def _best_header(table: str, rows: list[list[str]], settings: TableSettings) -> tuple[tuple[int, int], int]:
    """The first row that names most of the wanted columns or, failing any, the widest: its merit and its place."""
    merits = [(_wanted_count(table, row, settings), sum(map(bool, row))) for row in rows[: MAX_TITLE_ROWS + 1]]
    merits = [(named, 0 if named else width) for named, width in merits] or [(0, 0)]
    return max(merits), merits.index(max(merits))


def _wanted_count(table: str, row: list[str], settings: TableSettings) -> int:
    """Our columns, and those that a `select` names. Beside an address, a cell such as "email" is data."""
    if any("@" in cell and re.fullmatch(ADDRESS, cell.strip(BLANKS)) for cell in row):
        return 0
    ours = {places[0] for places in match_header(table, row, mapping_of(settings)).values()}
    tokens = re.findall(r"""'[^']*'|"([^"]*)"|(\w+)""", settings.select or "")  # A text in quotes is no name.
    selected = {name_key(quoted or bare) for quoted, bare in tokens if quoted or not bare.isdigit()} - {""}
    return len(ours | {place for place, cell in enumerate(row) if name_key(cell) in selected})


def column_positions(table: str, source: object, header: list[str], settings: TableSettings) -> dict[str, int]:
    """Our name -> its place. A table can have several flags of one meaning, and the later ones are numbered."""
    positions: dict[str, int] = {}
    for name, places in match_header(table, header, mapping_of(settings)).items():
        if len(places) > 1 and name not in FLAGS:
            raise NextstayError(
                about_file(source, f"has the column {name} more than once. Remove or rename all but one.")
            )
        positions |= {f"{name} {number}" if number else name: place for number, place in enumerate(places)}
    return positions


def _partitions(table: str, file: InputFile, settings: TableSettings) -> dict[str, str | None]:
    """The columns in folders' names such as hotel_id=H1, as Hive, Spark and data warehouses write them."""
    pairs = [folder.partition("=") for folder in Path(str(file)).parent.parts if "=" in folder]
    names = [unquote(name) for name, _, _ in pairs]
    found = _own_names(names) if settings.select else match_header(table, names, mapping_of(settings))
    values = {name: unquote(pairs[places[-1]][2]) for name, places in found.items()}
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in values.items()}


def _own_names(header: list[str]) -> dict[str, list[int]]:
    """Each heading with its place. One that is there again gets a number: note, note_2."""
    seen = Counter[str]()
    named = {}
    for place, name in enumerate(cell.strip(BLANKS) for cell in header):
        seen[key := name_key(name)] += 1
        named[name if seen[key] == 1 else f"{name}_{seen[key]}"] = [place]
    return {name: places for name, places in named.items() if name_key(header[places[0]])}


def _layout(table: str, file: InputFile, kind: str, rows: list[list[str]], settings: TableSettings) -> Layout:
    _, title_rows = _best_header(table, rows, settings)
    header = rows[title_rows] if rows else []
    if settings.select:
        positions = {name: place for name, [place] in _own_names(header).items()}
    else:
        positions = column_positions(table, file, header, settings)
    partitions = {name: value for name, value in _partitions(table, file, settings).items() if name not in positions}
    missing = [] if settings.select and positions else lacking(table, {*positions, *partitions} if positions else set())
    if missing:
        # A file without a header starts with somebody's data, which no message may show.
        is_header = header and (
            positions or kind in ("parquet", "snapshot") or not re.search(r"[@\d]", "".join(header))
        )
        seen = f"Its columns: {masked(', '.join(header))[:400]}." if is_header else "No header row was found."
        raise MissingColumnsError(
            about_file(
                file,
                f"has no column {', '.join(missing)}. {seen} Name the columns in a header row.",
                f"Or map yours to ours under [inputs.tables.{table}.columns], as in {missing[0].split()[0]} = "
                f'"Your Name". A column can also be made from others, in inputs.tables.{table}.select.',
            ),
            rows[: MAX_TITLE_ROWS + 1],
        )
    return Layout(table, file, kind, header, positions, len(header), partitions, title_rows)
