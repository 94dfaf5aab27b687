"""Reading a sheet of a workbook as rows of text."""

import re
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from nextstay.errors import NextstayError

# A sheet is held in memory whole.
MAX_WORKBOOK_ROWS = 250_000
MAX_WORKBOOK_MEGABYTES = 200
MAX_WORKBOOK_CELLS = 100_000_000


def sheet_names(path: Path) -> list[str]:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_MEGABYTES * 2**20:
            raise _too_large(path, f"{MAX_WORKBOOK_MEGABYTES} MB when unzipped")
        for sheet in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(sheet) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            # Memory is taken for every cell up to the farthest, however empty the sheet is.
            if corner and _column_number(corner[1]) * int(corner[2]) > MAX_WORKBOOK_CELLS:
                raise _too_large(path, f"{MAX_WORKBOOK_CELLS:,} cells from A1 to the last one used")
    with CalamineWorkbook.from_path(path) as workbook:
        visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        return visible or workbook.sheet_names


def sheet_rows(path: Path, name: str) -> Iterator[list[str]]:
    with CalamineWorkbook.from_path(path) as workbook:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.height > MAX_WORKBOOK_ROWS:
        raise _too_large(path, f"{MAX_WORKBOOK_ROWS:,} rows")
    if sheet.height:
        for row in sheet.iter_rows(preserve_errors=True):
            yield [_text(cell) for cell in row]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    # A workbook keeps 15 digits, so a longer number has been rounded and must not pass for an id.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"
    return str(cell)


def _too_large(path: Path, limit: str) -> NextstayError:
    return NextstayError(f"{path} is over the limit for a workbook, which is {limit}. Save it as CSV or Parquet.")
