"""Finding each input table's files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from nextstay.contracts import input_tables
from nextstay.errors import NextstayError
from nextstay.settings.base import suggestion
from nextstay.settings.inputs import InputSettings
from nextstay.sources.columns import name_key

FORMATS = {".csv": "csv", ".tsv": "csv", ".txt": "csv", ".parquet": "parquet", ".xlsx": "xlsx"}
READABLE = ".csv, .tsv, .txt, .csv.gz, .parquet or .xlsx"
REQUIRED_TABLES = ("bookings", "hotels")
# Notes and checksums, which can lie beside a table without being a part of it.
COMPANIONS = (".md", ".crc", ".md5", ".sha256", ".bak")
SYSTEM_FILES = ("thumbs.db", "desktop.ini", "readme", "readme.txt")


def file_format(path: Path) -> str | None:
    """csv, parquet or xlsx, or None for a file that we cannot read."""
    name = Path(path.name.lower())
    return FORMATS.get(name.with_suffix("").suffix or ".csv") if name.suffix == ".gz" else FORMATS.get(name.suffix)


def ingested_tables() -> list[str]:
    """Every input table but suppressions, whose files ``sources.optouts`` finds and reads."""
    return [table for table in input_tables() if table != "suppressions"]


def locate_inputs(input_dir: Path, settings: InputSettings) -> dict[str, list[Path]]:
    """The absolute paths of each table that is there. Bookings and hotels must be."""
    found = {table: locate_table(input_dir, table, settings) for table in ingested_tables()}
    for table in REQUIRED_TABLES:
        if not found[table]:
            raise missing_table(input_dir, table)
    return {table: paths for table, paths in found.items() if paths}


def file_stamps(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Each file's name, size and time of change, which stand for its content. One that has gone is left out."""
    return [(str(path), (stat := path.stat()).st_size, stat.st_mtime_ns) for path in paths if path.exists()]


def locate_table(input_dir: Path, table: str, settings: InputSettings) -> list[Path]:
    """The table's files in order of name, or none."""
    if not input_dir.is_dir():
        raise NextstayError(f"The input folder {input_dir} does not exist. Pass the folder of the tables as --input.")
    input_dir = input_dir.resolve()
    if given := settings.of(table).path:
        if "://" in given:
            raise NextstayError(f"inputs.tables.{table}.path must be on a disk or a mount. Copy the files there first.")
        place = input_dir / Path(given).expanduser()
        if not place.exists():
            raise NextstayError(f"{place} does not exist. Put {table} there, or correct inputs.tables.{table}.path.")
        return _files(place)
    named = [entry for entry in visible_entries(input_dir) if name_key(entry.name.split(".")[0]) == name_key(table)]
    # A file in another format is an error only where it would leave the table out unnoticed.
    candidates = [entry for entry in named if entry.is_dir() or file_format(entry)] or named
    if len(candidates) > 1:
        raise NextstayError(
            f"{input_dir} holds {table} more than once: {', '.join(entry.name for entry in candidates)}. "
            f"Keep one, move them all into a folder {table}/, or choose with inputs.tables.{table}.path."
        )
    return _files(candidates[0]) if candidates else []


def missing_table(input_dir: Path, table: str) -> NextstayError:
    hint = suggestion(f"{table}.csv", [entry.name for entry in visible_entries(input_dir)])
    return NextstayError(
        f"{input_dir} has no {table}.{hint} Add a file or folder named {table} ({READABLE}), "
        f"or set inputs.tables.{table}.path."
    )


def unused_entries(input_dir: Path, used: list[Path]) -> list[Path]:
    """What looks like a table in the folder and holds none of the files in ``used``."""
    taken = {place for path in used for place in (path, *path.parents)}
    return [entry for entry in visible_entries(input_dir.resolve()) if file_format(entry) and entry not in taken]


def _files(place: Path) -> list[Path]:
    if place.is_dir():
        if (place / "_delta_log").exists():
            raise NextstayError(f"{place} is a Delta table, which keeps deleted rows. Export it as plain Parquet.")
        return [file for entry in visible_entries(place) for file in _files(entry)]
    if not file_format(place):
        raise NextstayError(f"{place} is in a format that cannot be read. Save it as {READABLE}, or move it away.")
    return [place]


def visible_entries(folder: Path) -> Iterator[Path]:
    """Leaves out hidden files, markers such as _SUCCESS, and the lock files of open workbooks."""
    for entry in sorted(folder.iterdir()):
        name = entry.name.lower()
        if not (name.startswith((".", "_", "~")) or name.endswith((*COMPANIONS, "~")) or name in SYSTEM_FILES):
            yield entry
