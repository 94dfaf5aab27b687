"""Taking in the opt-outs that a command sees. They are merged with the stored ones in the DuckDB table ``optouts``."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nextstay.errors import NextstayError
from nextstay.resources import run_sql
from nextstay.settings.inputs import InputSettings
from nextstay.sources.database import Databases
from nextstay.sources.locate import locate_table, query_name
from nextstay.sources.optouts.find import Found, find_optouts, own_place, without_ending
from nextstay.sources.optouts.read import columns_of, general, read_optouts, read_queried_optouts, read_query
from nextstay.sources.optouts.words import define_consent_words
from nextstay.sources.text import read_text_table
from nextstay.sources.values import masked
from nextstay.storage import Location, is_within, located, location
from nextstay.warehouse.optouts import Optouts, UnreadFile

_MEMBER_FILES = pa.schema({"_file": pa.string(), "source": pa.string(), "written_at": pa.timestamp("us")})


@dataclass
class Intake:
    """A fault in one file never keeps the others from being read. It is added to ``problems``, which stop exports."""

    db: DuckDBPyConnection
    stored: Optouts
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    found: Found = field(default_factory=Found)  # In the folder that was read last.
    members: Sequence[Location | str] = ()  # The files, or the query, in the table ``input_members``.
    counts: dict[Location, Counter[str]] = field(default_factory=dict)  # Of each file: new, known, again and lifted.
    queried_at: datetime | None = None  # Of the query of suppressions, whose rows are in the table ``queried_out``.

    def __post_init__(self) -> None:
        self.unread = list(self.stored.unread)
        self.db.from_arrow(self.stored.rows).create("optouts")
        self.sql("addresses", address_key=self.stored.key)
        self._checksum = self._sum_up()

    def sql(self, name: str, **variables: Any) -> DuckDBPyConnection:
        return run_sql(self.db, f"optouts/{name}", now=datetime.now(UTC).replace(tzinfo=None), **variables)

    @property
    def has_changed(self) -> bool:
        return self.unread != self.stored.unread or self._sum_up() != self._checksum

    def result(self) -> Optouts:
        return Optouts(self.db.table("optouts").to_arrow_table(), self.stored.key, self.unread)

    def read_folder(
        self, folder: Location, settings: InputSettings, as_of: date, is_night_folder: bool, is_partial: bool = False
    ) -> None:
        """Only a night's own folder can give consent back. An update's is partial: it can lack tables."""
        folder, is_queried = folder.resolve(), bool(settings.of("members").query)
        self.members = self.members if is_queried else []
        try:
            if not folder.is_dir():
                self.problems.append(
                    f"The input folder {folder} does not exist. Pass the folder of the tables as --input."
                )
                return
            self.found = found = find_optouts(folder, settings)
        except OSError as error:  # It stops exports, but a rollback or an erasure must not depend on the input.
            self.problems.append(f"The input folder {folder} cannot be read: {error}")
            return
        for path in found.own:
            self.read_suppressions(path, settings, whole_folder=None if is_partial else folder)
        for path in found.others:
            self.read_suppressions(path, general(settings))
        for path in found.doubtful:
            self._leave_unread(UnreadFile(str(path), "unknown"), _doubt(path))
        self._check_settings(folder, settings, is_partial)
        given = settings.of("members").path
        if (is_queried and is_night_folder) or (is_partial and given and not located(given, folder).exists()):
            return
        try:
            paths = locate_table(folder, "members", settings)
        except NextstayError as error:
            self.problems.append(str(error))
        else:
            if paths:
                self.read_members(paths, settings, as_of, is_night_folder)

    def read_queries(self, databases: Databases, settings: InputSettings, as_of: date) -> None:
        """Nothing is noted as unread, since every export runs the queries again."""
        if settings.of("suppressions").query:
            try:
                query = databases.query("suppressions", settings)
            except NextstayError as error:
                self.problems.append(str(error))
            else:
                self.problems += read_queried_optouts(self.db, query, settings)
                self.db.execute("CREATE OR REPLACE TEMP TABLE queried_out AS FROM opted_out")
                self.queried_at = query.snapshot.taken_at
                if again := self.suppress_queried(self.queried_at)["again"]:
                    self.warnings.append(
                        f"The query of suppressions returns {again:,} whose suppression was lifted, so they are "
                        "suppressed again. If that is wrong, take them out in the database, and lift them again."
                    )
        if settings.of("members").query:
            self.members, name = [], query_name("members")
            try:
                query = databases.query("members", settings)
                read_query(self.db, query, settings)
            except NextstayError as error:
                self.problems.append(str(error))
            else:
                self.members = [name]
                source = {"_file": name, "source": name, "written_at": query.snapshot.taken_at}
                self._take_in_consent([source] if "email_consent" in query.positions else [], as_of, True, True)

    def suppress_queried(self, written_at: datetime) -> Counter[str]:
        self.db.execute("CREATE OR REPLACE TEMP TABLE opted_out AS FROM queried_out")
        return Counter(dict(self.sql("suppress", source=query_name("suppressions"), written_at=written_at).fetchall()))

    def read_suppressions(
        self, path: Location, settings: InputSettings, is_by_hand: bool = False, whole_folder: Location | None = None
    ) -> None:
        """A file that is added by hand outranks every lift, and stands in for an unread file of its name.

        ``whole_folder`` is the input folder that holds the file, unless that has only an update's new rows.
        """
        problems = list(read_optouts(self.db, path, settings))
        written_at = datetime.max if is_by_hand or not path.exists() else _written_at(path)
        outcomes = self.sql("suppress", source=masked(path.name), written_at=written_at).fetchall()
        self.counts[path] = counts = Counter(dict(outcomes))
        if counts["again"]:
            self.warnings.append(
                f"{path} names {counts['again']:,} whose suppression was lifted, so they are suppressed again. "
                "If that is wrong, take them out where the file comes from, and lift them again."
            )
        if counts["lifted"]:
            self.warnings.append(
                f"{path} names {counts['lifted']:,} whose suppression was lifted after it was written. The lift holds "
                "until a newer file names them, so take them out where the file comes from."
            )
        if problems and is_by_hand:
            self.problems += problems
        elif problems:
            self._leave_unread(UnreadFile(str(path), "suppressions"), *problems)
        else:
            read = without_ending(path)
            for file in list(self.unread):
                wanted = without_ending(located(file.path, whole_folder or Path()))
                if read.name == wanted.name if is_by_hand else read == wanted and (counts or not file.had_rows):
                    self.unread.remove(file)

    def read_members(self, paths: list[Location], settings: InputSettings, as_of: date, is_night_folder: bool) -> None:
        self.members = []
        if not paths:
            return
        try:
            # The times come first, so that a file that is replaced meanwhile cannot lend its time to an old yes.
            files = [
                {"_file": str(path), "source": masked(path.name), "written_at": _written_at(path)}
                for path in paths
                if "email_consent" in columns_of("members", path, settings)
            ]
            read_text_table(self.db, "members", paths, settings)
        except NextstayError as error:
            self.problems.append(str(error))
            for path in paths if not is_night_folder else ():
                self._leave_unread(UnreadFile(str(path), "members"))
            return
        self.members = paths
        self.unread = [file for file in self.unread if location(file.path) not in paths]
        self._take_in_consent(files, as_of, is_night_folder, is_query=False)

    def _take_in_consent(self, files: list[dict[str, Any]], as_of: date, is_night_folder: bool, is_query: bool) -> None:
        define_consent_words(self.db)
        self.db.register("member_files", pa.Table.from_pylist(files, _MEMBER_FILES))
        query = "SELECT count(*) > 0 FROM optouts WHERE kind = 'no_consent' AND member_id IS NULL"
        self.sql(
            "consent",
            # A mistyped year would otherwise keep every later yes from counting.
            as_of=min(as_of, datetime.now(UTC).date()),
            is_night_folder=is_night_folder,
            is_query=is_query,
            has_noes_without_id=self.db.execute(query).fetchall()[0][0],
        )
        self.sql("link")

    def retry_unread(self, settings: InputSettings, as_of: date, folder: Location | None) -> None:
        """Read again what earlier commands could not, apart from the files of a folder that is about to be read."""
        for file in list(self.unread):
            path = location(file.path)
            if path.is_absolute() and not path.exists() and file.holds != "suppressions":
                self.unread.remove(file)
            elif not path.is_absolute() or not path.exists() or (folder and is_within(path, folder.resolve())):
                continue
            elif file.holds == "suppressions":
                self.read_suppressions(path, settings)
            elif file.holds == "members":
                self.read_members([path], settings, as_of, is_night_folder=False)
            else:
                self.problems.append(_doubt(path))

    def report_missing(self) -> None:
        for file in self.unread:
            if file.holds == "suppressions" and not any(file.path in problem for problem in self.problems):
                self.problems.append(
                    f"The opt-outs in {file.path} were never stored, and the file is gone or has lost its rows. Put it "
                    "back, or pass a file of that name to `nextstay optouts add`. If its rows stand in another file, "
                    "the one that you pass needs only the header member_id."
                )

    def _check_settings(self, folder: Location, settings: InputSettings, is_partial: bool) -> None:
        """A slip in the settings would otherwise leave out a file or a column unnoticed."""
        if (place := own_place(folder, settings)) and not place.exists() and not is_partial:
            self.problems.append(
                f"{place} does not exist. Put suppressions there, or correct inputs.tables.suppressions.path."
            )
        if not (mapping := settings.of("suppressions").columns):
            return
        try:
            columns = [columns_of("suppressions", path, settings) for path in self.found.own]
        except NextstayError:
            return  # It is a plain list or a ZIP file, or has been reported.
        for ours, theirs in mapping.items():
            if columns and not any(ours in present for present in columns):
                self.problems.append(
                    f"{self.found.own[0]} has no column {theirs!r}. Correct inputs.tables.suppressions.columns.{ours}."
                )

    def _leave_unread(self, file: UnreadFile, *problems: str) -> None:
        self.problems += problems
        if file not in self.unread:
            self.unread.append(file)

    def _sum_up(self) -> list[tuple[int, int]]:
        return self.db.execute("SELECT count(*), sum(hash(optouts)) FROM optouts").fetchall()


def _written_at(path: Location) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC).replace(tzinfo=None)


def _doubt(path: Location) -> str:
    return (
        f"{path} looks like opt-outs, and is not read. If everyone in it has opted out, move it into a folder "
        "suppressions/ beside the other tables. If not, move it out of the input folder."
    )
