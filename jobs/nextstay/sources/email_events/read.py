"""Reading the input table ``email_events``: our own columns, or an email tool's export as it comes."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from nextstay.errors import NextstayError
from nextstay.settings.inputs import InputSettings
from nextstay.sources.columns import name_key
from nextstay.sources.email_events.words import IGNORED, event_type
from nextstay.sources.files import files_at, reading
from nextstay.sources.layout import MissingColumnsError, find_layouts
from nextstay.sources.parsing.dates import parse_times
from nextstay.sources.parsing.formats import Clues, detect_formats
from nextstay.sources.splits import open_table
from nextstay.sources.text import read_text_splits
from nextstay.sources.values import TRUE_WORDS, masked
from nextstay.storage import Location
from nextstay.warehouse.email_events import TABLE

BATCH_ROWS = 2**18
_FOLDER_OF_ONE_TYPE = re.compile(r"((hard|soft)?bounce|click|open|unsub(scribe)?|complaint|sent|send|delivered)s?")
# Salesforce's extracts are in UTC-6 all year, and do not say so. The zones under Etc have their signs reversed.
SALESFORCE_HEADINGS, SALESFORCE_ZONE = {"member_id": "SubscriberKey", "occurred_at": "EventDate"}, "Etc/GMT+6"
# What every source's events are brought to.
GIVEN = pa.schema(
    dict.fromkeys(("member_id", "email", "type", "campaign", "url", "source"), pa.string())
    | {"occurred_at": pa.timestamp("us"), "is_scanner": pa.bool_()}
)


@dataclass
class Reader:
    """Adds to the table ``given_events``. A fault that could hide an opt-out raises, and any other is a warning."""

    db: DuckDBPyConnection
    settings: InputSettings
    warnings: list[str] = field(default_factory=list)

    def read_file(self, path: Location, name: str) -> None:
        """``name`` is its path from the input folder on."""
        if path.suffix.lower() != ".zip":
            splits = open_table(TABLE, [path], self.settings).uncut_splits
            read_text_splits(self.db, TABLE, splits, self.settings)
            is_salesforce = any(split.headings.items() >= SALESFORCE_HEADINGS.items() for split in splits)
            self.add_text(name, SALESFORCE_ZONE if is_salesforce else None)
            return
        for entry in (entries := files_at(TABLE, path)):
            with TemporaryDirectory(prefix="nextstay-events-") as folder:
                copy = Path(folder, Path(entry.entry).name)
                with reading(TABLE, entry), entry.open() as source, copy.open("wb") as target:
                    shutil.copyfileobj(source, target)
                try:
                    # Salesforce packs its events with tables of other kinds.
                    if len(entries) == 1 or self._holds_events(copy, entry.entry):
                        self.read_file(copy, f"{name}/{entry.entry}")
                except NextstayError as error:
                    raise NextstayError(str(error).replace(str(copy), str(entry))) from None

    def add_text(self, name: str, tools_zone: str | None = None) -> None:
        """Take the rows of ``input_email_events``, in which the reader has left one file or query as text.

        ``tools_zone`` is that of the tool which wrote them. Only a setting of this very table comes before it.
        """
        self._define_types(name)
        rows = self.db.sql(
            "SELECT member_id, email, meaning AS type, campaign, url, occurred_at, "
            f"lower(is_scanner) IN {TRUE_WORDS} AS is_scanner FROM input_{TABLE} AS given JOIN event_types "
            "ON (given.type, given.bounce_type) IS NOT DISTINCT FROM (event_types.type, event_types.bounce_type) "
            f"WHERE meaning <> '{IGNORED}'"
        ).to_arrow_table()
        own = self.settings.tables.get(TABLE)
        zone = (own and own.time_zone) or tools_zone or self.settings.time_zone
        times = self._times(rows["occurred_at"], name, zone)
        rows = rows.drop_columns("occurred_at").append_column("occurred_at", times)
        add_given(self.db, rows, name)
        self.db.execute(f"DROP TABLE input_{TABLE}")

    def _holds_events(self, path: Path, name: str) -> bool:
        try:
            [layout] = find_layouts(TABLE, path, self.settings.of(TABLE))
        except MissingColumnsError:
            return _type_in(name) not in (None, IGNORED)
        return "type" in layout.columns or _type_in(name) != IGNORED

    def _define_types(self, name: str) -> None:
        words = self.db.sql(f"SELECT DISTINCT type, bounce_type FROM input_{TABLE} ORDER BY ALL").to_arrow_table()
        named = _type_in(name)
        meanings = [
            event_type(word or named or "", kind) for word, kind in zip(*words.to_pydict().values(), strict=True)
        ]
        unknown = words["type"].filter(pa.array([each is None for each in meanings], pa.bool_())).unique().to_pylist()
        if None in unknown:
            raise NextstayError(
                f"{name} has rows that do not say what happened. Give each a type, such as click or unsubscribe, or "
                "name the file after its events, as in clicks.csv."
            )
        if unknown:
            self.warnings.append(
                f"{name}: rows of the type {', '.join(repr(word[:40]) for word in unknown[:5])} are left out. If that "
                "is an opt-out, write it as unsubscribe, bounce or complaint."
            )
        self.db.register("event_types", words.append_column("meaning", pa.array(meanings, pa.string())))

    def _times(self, cells: pa.ChunkedArray, name: str, zone: str) -> pa.ChunkedArray:
        own, clues = self.settings.of(TABLE), Clues()

        def parsed(order: str) -> Iterator[pa.Array]:
            for start in range(0, len(cells), BATCH_ROWS):
                batch = cells.slice(start, BATCH_ROWS).combine_chunks()
                yield parse_times(batch, "occurred_at", order, date.today(), clues).in_utc(zone)

        times = list(parsed(assumed := own.date_order or "day_first"))
        try:
            if (order := detect_formats(TABLE, clues, own, has_semicolons=False).date_order) != assumed:
                times = list(parsed(order))
        except NextstayError as error:
            self.warnings.append(f"{name}: only its opt-outs are stored, because {error}")
            return pa.chunked_array([pa.nulls(len(cells), pa.timestamp("us"))])
        found = pa.chunked_array(times, pa.timestamp("us"))
        if found.null_count:
            example = cells.filter(pc.is_null(found))[0].as_py() or ""
            self.warnings.append(
                f"{name}: {found.null_count:,} row(s) have no readable occurred_at, such as {example[:40]!r}. Only "
                "their opt-outs are stored."
            )
        return found


def start_given(db: DuckDBPyConnection) -> None:
    db.register("no_events", GIVEN.empty_table()).execute("CREATE OR REPLACE TEMP TABLE given_events AS FROM no_events")


def add_given(db: DuckDBPyConnection, rows: pa.Table, source: str) -> None:
    """``rows`` has some of the columns of ``GIVEN``."""
    db.register("more_events", rows)
    db.execute("INSERT INTO given_events BY NAME SELECT *, ? AS source FROM more_events", [masked(source)])
    db.unregister("more_events")


def _type_in(name: str) -> str | None:
    """What the file's name says of its rows. Mailchimp names a file after its campaign, so its folder comes first."""
    *folders, file = Path(name).parts
    return event_type(next((folder for folder in folders if _FOLDER_OF_ONE_TYPE.fullmatch(name_key(folder))), file))
