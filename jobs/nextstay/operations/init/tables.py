"""Which file, folder or sheet holds which table, by its name and its columns."""

from dataclasses import dataclass, field

from nextstay.errors import NextstayError
from nextstay.operations.init.names import Match, is_named_like, match_columns
from nextstay.settings.inputs import InputSettings, TableSettings
from nextstay.sources.columns import lacking, name_key
from nextstay.sources.files import InputFile, reading
from nextstay.sources.formats.workbooks import sheet_names
from nextstay.sources.layout import MissingColumnsError, find_layouts
from nextstay.sources.locate import file_format, ingested_tables, locate_table, visible_entries
from nextstay.sources.optouts.find import find_optouts
from nextstay.storage import Location, is_within

# With fewer of a table's columns, a file of another name is only proposed.
MIN_TELLING_COLUMNS = 3


@dataclass
class Candidate:
    table: str
    entry: str  # In the input folder.
    sheet: str | None
    match: Match
    is_sure: bool

    @property
    def has_own_name(self) -> bool:
        """Then a run finds it without a path."""
        return name_key(self.entry.split(".")[0]) == name_key(self.table)


@dataclass
class Sorted:
    candidates: dict[str, list[Candidate]] = field(default_factory=dict)
    optouts: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def sort_entries(folder: Location, encoding: str) -> Sorted:
    found, optouts = Sorted(), find_optouts(folder, InputSettings(encoding=encoding))
    for entry in visible_entries(folder):
        if not entry.is_dir() and entry.suffix.lower() == ".toml":
            continue
        if any(is_within(path, entry) for path in (*optouts.own, *optouts.others)):
            found.optouts.append(entry.name)
            continue
        try:
            for sheet, header in _headers(folder, entry, encoding).items():
                if candidate := _best_table(entry.name, sheet, header):
                    found.candidates.setdefault(candidate.table, []).append(candidate)
                else:
                    name = f"The sheet {sheet} of {entry.name}" if sheet else entry.name
                    found.problems.append(f"{name} looks like none of the tables, and is not read.")
        except NextstayError as error:
            found.problems.append(str(error).replace(f"{folder}/", ""))
    return found


def _headers(folder: Location, entry: Location, encoding: str) -> dict[str | None, list[str]]:
    """Of the entry's first file: one for each sheet, if it has several."""
    paths = locate_table(folder, "bookings", InputSettings(tables={"bookings": TableSettings(path=str(entry))}))
    if not paths:
        raise NextstayError(f"{entry} holds no files.")
    with reading("it", paths[0]):
        sheets = sheet_names(InputFile(paths[0])) if file_format(paths[0]) == "workbook" else []
    headers: dict[str | None, list[str]] = {}
    for sheet in sheets if len(sheets) > 1 else [None]:
        try:
            headers[sheet] = find_layouts("bookings", paths[0], TableSettings(encoding=encoding, sheet=sheet))[0].header
        except MissingColumnsError as error:
            headers[sheet] = max(error.rows, key=_named_columns, default=[])
    return headers


def _named_columns(row: list[str]) -> int:
    return max(match_columns(table, row).count for table in ingested_tables())


def _best_table(entry: str, sheet: str | None, header: list[str]) -> Candidate | None:
    ranked = []
    for table in ingested_tables():
        match = match_columns(table, header)
        candidate = Candidate(table, entry, sheet, match, is_sure=False)
        is_named = is_named_like(table, sheet or entry) or (is_named_like(table, entry) and bool(match.certain))
        may_fit = not lacking(table, {*match.certain, *match.unsure})
        is_telling = not lacking(table, match.certain) and len(match.certain) >= MIN_TELLING_COLUMNS
        is_telling &= not any(is_named_like(other, sheet or entry) for other in ingested_tables())
        is_own = candidate.has_own_name and match.count > 0 and (may_fit or not sheet)
        candidate.is_sure = is_own or (is_named and may_fit and len(match.certain) > 1) or is_telling
        if is_own or (may_fit and (is_named or len(match.certain) > 1)) or (is_named and len(match.certain) > 1):
            merit = 2 * len(match.certain) + len(match.unsure) + 3 * is_named + 2 * may_fit
            ranked.append(((is_own and not sheet, merit), candidate))
    if not ranked:
        return None
    merit_of_best, best = max(ranked, key=lambda pair: pair[0])
    best.is_sure &= sum(merit == merit_of_best for merit, _ in ranked) == 1
    return best
