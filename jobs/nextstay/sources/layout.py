"""Working out a file's dialect, and where our columns are in it."""

import csv
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError

from nextstay.encoding import open_text
from nextstay.errors import NextstayError
from nextstay.settings.base import suggestion
from nextstay.settings.inputs import TableSettings
from nextstay.sources.columns import is_id, lacking, match_header, name_key
from nextstay.sources.locate import file_format
from nextstay.sources.values import masked
from nextstay.sources.workbooks import sheet_names, sheet_rows

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 30
SAMPLE_CHARACTERS = 2**16


@dataclass(frozen=True)
class Layout:
    table: str
    path: Path
    format: str
    header: list[str]
    positions: dict[str, int]  # Our name -> its place in the header.
    width: int  # Cells in a well-formed row.
    title_rows: int = 0
    separator: str = ""
    encoding: str = ""
    sheet: str = ""

    @property
    def ignored(self) -> list[str]:
        return [name for place, name in enumerate(self.header) if name.strip() and place not in self.positions.values()]


def find_layout(table: str, path: Path, settings: TableSettings) -> Layout:
    with reading(table, path):
        if not path.stat().st_size:
            raise NextstayError(f"{path} is empty, as a failed export leaves it. Export {table} again.")
        finders = {"csv": _text_layout, "xlsx": _workbook_layout, "parquet": _parquet_layout}
        layout = finders[file_format(path) or "csv"](table, path, settings)
    partitions = [folder.partition("=")[0] for folder in path.parent.parts if "=" in folder]
    if lost := sorted(match_header(table, partitions, settings.columns).keys() - layout.positions.keys()):
        raise NextstayError(
            f"{path} has {lost[0]} only in the name of its folder, which is not read. Keep the column in the files too."
        )
    return layout


def require_mapped_columns(table: str, layouts: list[Layout], settings: TableSettings) -> None:
    """A slip in the mapping of an optional column would otherwise drop the column unnoticed."""
    for ours, theirs in settings.columns.items():
        if layouts and not any(ours in layout.positions for layout in layouts):
            raise NextstayError(
                f"{layouts[0].path} has no column {theirs!r}.{masked(suggestion(theirs, layouts[0].header))} "
                f"Correct inputs.tables.{table}.columns.{ours}."
            )


@contextmanager
def reading(table: str, path: Path) -> Iterator[None]:
    """Turn a library's complaint, which can quote a row, into ours."""
    try:
        yield
    except UnicodeError:
        raise NextstayError(
            f"{path} is not text in the expected encoding. Save it as UTF-8, or name its encoding in the setting "
            f'inputs.encoding or inputs.tables.{table}.encoding, such as "cp1252" for Excel on Windows.'
        ) from None
    except (OSError, EOFError, zlib.error, pa.ArrowInvalid, BadZipFile, CalamineError) as error:
        if isinstance(error, OSError) and error.errno:
            raise NextstayError(f"Cannot read {path}: {error.strerror}.") from None
        raise damaged_file(table, path) from None


def damaged_file(table: str, path: Path) -> NextstayError:
    return NextstayError(
        f"{path} is cut short, damaged, locked by a password or not in the format that its name says. "
        f"Export {table} again."
    )


def _text_layout(table: str, path: Path, settings: TableSettings) -> Layout:
    with open_text(path, settings.encoding) as text:
        sample, encoding = text.read(SAMPLE_CHARACTERS), text.encoding
    readings = {
        separator: list(islice(csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True), 200))
        for separator in SEPARATORS
    }

    def merit(separator: str) -> tuple[tuple[int, int], int]:
        """Punctuation in a name does not matter, so only the number of cells shows that "name;" has a separator."""
        of_header, place = _best_header(table, readings[separator], settings)
        return of_header, len(readings[separator][place]) if readings[separator] else 0

    separator = max(readings, key=merit)
    layout = _layout(table, path, "csv", readings[separator], settings)
    if len(layout.header) == 1 and not any(is_id(name) or name == "email" for name in layout.positions):
        # In a bare list of names, a comma belongs to the name: Earth, Wind & Fire.
        return replace(layout, separator="\t", encoding=encoding)
    rows = readings[separator][layout.title_rows + 1 :]
    return replace(layout, separator=separator, encoding=encoding, width=_row_width(layout.header, rows))


def _row_width(header: list[str], rows: list[list[str]]) -> int:
    """The header's width, unless only the header or only the rows end in a separator."""
    named = max(place for place, name in enumerate(header, 1) if name.strip())
    fitting = [row for row in rows if len(row) >= named and "".join(row).strip()]
    widths = Counter(len(header) if "".join(row[len(header) :]).strip() else len(row) for row in fitting)
    return max(sorted(widths, key=lambda width: width != len(header)), key=widths.__getitem__, default=len(header))


def _workbook_layout(table: str, path: Path, settings: TableSettings) -> Layout:
    names = sheet_names(path)
    chosen = [name for name in names if name_key(name) == name_key(settings.sheet or table)]
    if settings.sheet and not chosen:
        raise NextstayError(
            f"{path} has no sheet {settings.sheet!r}. Set inputs.tables.{table}.sheet to one of {names}."
        )
    layouts, errors = [], []
    for name in chosen or names:
        rows = list(islice(sheet_rows(path, name), MAX_TITLE_ROWS + 1))
        try:
            layouts.append(replace(_layout(table, path, "xlsx", rows, settings), sheet=name))
        except NextstayError as error:
            errors.append(error)
    if not layouts:
        raise errors[0]
    if len(layouts) > 1:
        raise NextstayError(
            f"{path} has the columns of {table} on several sheets: {', '.join(layout.sheet for layout in layouts)}. "
            f"Choose one with inputs.tables.{table}.sheet, or save each as a file in a folder {table}/."
        )
    return layouts[0]


def _parquet_layout(table: str, path: Path, settings: TableSettings) -> Layout:
    return _layout(table, path, "parquet", [pq.read_schema(path).names], settings)


def _best_header(table: str, rows: list[list[str]], settings: TableSettings) -> tuple[tuple[int, int], int]:
    """The first row that names most of our columns or, failing any, the widest: its merit and its place."""
    merits = [
        (len(match_header(table, row, settings.columns)), sum(map(bool, row))) for row in rows[: MAX_TITLE_ROWS + 1]
    ]
    merits = [(named, 0 if named else width) for named, width in merits] or [(0, 0)]
    return max(merits), merits.index(max(merits))


def _layout(table: str, path: Path, kind: str, rows: list[list[str]], settings: TableSettings) -> Layout:
    _, title_rows = _best_header(table, rows, settings)
    header = rows[title_rows] if rows else []
    found = match_header(table, header, settings.columns)
    if repeated := [name for name, places in found.items() if len(places) > 1]:
        raise NextstayError(f"{path} has the column {repeated[0]} more than once. Remove or rename all but one.")
    positions = {name: places[0] for name, places in found.items()}
    if missing := lacking(table, positions):
        # A file without a header starts with somebody's data, which no message may show.
        is_header = header and (found or kind == "parquet" or not re.search(r"[@\d]", "".join(header)))
        seen = f"Its columns: {masked(', '.join(header))[:400]}." if is_header else "No header row was found."
        raise NextstayError(
            f"{path} has no column {', '.join(missing)}. {seen} Name the columns in a header row, or map yours to "
            f'ours under [inputs.tables.{table}.columns], as in {missing[0].split()[0]} = "Your Name".'
        )
    return Layout(table, path, kind, header, positions, len(header), title_rows)
