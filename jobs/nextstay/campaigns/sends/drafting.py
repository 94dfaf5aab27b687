"""Reading consent once, and drafting any number of sends from it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from nextstay.campaigns.definition.campaign import Campaign
from nextstay.campaigns.definition.wordings import check_templates
from nextstay.campaigns.drawing.contacts import read_contacts
from nextstay.campaigns.drawing.draft import Draft, connect_for_drafts
from nextstay.campaigns.kinds import BEHAVIOURS
from nextstay.errors import Advice, Key, Message, NextstayError
from nextstay.settings import Settings, load_settings
from nextstay.settings.base import suggestion
from nextstay.sources.locate import file_stamps
from nextstay.sources.optouts.intake import Intake
from nextstay.sources.optouts.store import read_live_input, taking_in
from nextstay.storage import Location
from nextstay.warehouse import optouts
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse

log = logging.getLogger(__name__)

REREAD_SECONDS = 300  # For consent that is kept outside the input folder, as in a database.
_RELATIONS = """
    SELECT 'VIEW', view_name FROM duckdb_views() WHERE NOT internal
    UNION ALL SELECT 'TABLE', table_name FROM duckdb_tables()
"""


@dataclass(frozen=True)
class Options:
    """What the command line can override. The defaults are the live run's folder and settings, and today."""

    input_dir: Location | None = None
    send_date: date | None = None
    config: Path | None = None
    on_stage: Callable[[str], None] = log.debug  # Told what is being done, for a page that shows progress.
    on_loaded: Callable[[], None] = lambda: None  # Called once the campaign's file is read. It can stop the export.


@dataclass
class Drafter:
    """The live run's tables, the input's members and the opt-outs, in one connection."""

    warehouse: Warehouse
    run: Manifest
    input_dir: Location | None
    intake: Intake
    consent_state: list[Any]  # As it was no later than when consent was read.
    _contact_warnings: list[str] | None = None
    _left_behind: set[tuple[str, str]] = field(default_factory=set)  # The last draft's tables and views.

    @contextmanager
    def draft(self, campaign: Campaign, path: Path, settings: Settings, send_date: date) -> Iterator[Draft]:
        """One at a time. A draft's tables are dropped only if another follows, and ``contacts`` stays for that one."""
        try:
            check_templates(settings.campaigns.reasons)
        except ValueError as error:
            raise NextstayError(f"The setting campaigns.reasons is wrong: {error}") from None
        kind, db = BEHAVIOURS[campaign.kind], self.intake.db
        draft = Draft(campaign, kind, path, self.warehouse, self.run, settings, self.input_dir, send_date, self.intake)
        while self._left_behind:
            db.execute('DROP {} "{}"'.format(*self._left_behind.pop()))
        kept = set(db.execute(_RELATIONS).fetchall())
        try:
            if self._contact_warnings is None:
                read_contacts(draft)
                self._contact_warnings, kept = draft.warnings, set(db.execute(_RELATIONS).fetchall())
            draft.warnings = list(self._contact_warnings)
            yield draft
        finally:
            self._left_behind = set(db.execute(_RELATIONS).fetchall()) - kept


@contextmanager
def reading_consent(warehouse: Warehouse, input_dir: Location | None, is_preview: bool = False) -> Iterator[Drafter]:
    """The opt-outs that it finds are stored, unless it is for a preview."""
    run = warehouse.live_run()
    input_dir = input_dir or run.input_folder
    before = _input_state(run, input_dir)
    with connect_for_drafts(warehouse, run) as db:
        with taking_in(warehouse, db, is_preview) as intake:
            read_live_input(intake, warehouse, input_dir)
        seen = _digest(db.table("optouts").to_arrow_table(), warehouse)
        yield Drafter(warehouse, run, input_dir, intake, [seen, *before])


def optouts_digest(warehouse: Warehouse) -> str:
    """It changes with who has opted out or been erased."""
    return _digest(optouts.read(warehouse).rows, warehouse)


def consent_state(warehouse: Warehouse, input_dir: Location | None) -> list[Any]:
    """``optouts_digest``, followed by what changes when the live run or a file of the input folder does."""
    run = warehouse.live_run()
    return [optouts_digest(warehouse), *_input_state(run, input_dir or run.input_folder)]


def _digest(rows: pa.Table, warehouse: Warehouse) -> str:
    return f"{optouts.digest(rows)}-{len(warehouse.erasures())}"


def _input_state(run: Manifest, folder: Location | None) -> list[Any]:
    files = sorted(file_stamps(path for path in folder.rglob("[!.]*") if path.is_file())) if folder else []
    tables = map(Settings.from_stored(run.settings).inputs.of, ["members", "suppressions", "email_events"])
    period = time.time() // REREAD_SECONDS if any(table.path or table.connection for table in tables) else None
    return [run.run_id, run.published_at, files, period]


def given_settings(config: Path | None) -> dict[str, Any]:
    """The keys of ``[campaigns]`` in a command's ``--config``."""
    return load_settings(config).campaigns.model_dump(mode="json", exclude_unset=True) if config else {}


def with_given(run: Manifest, given: dict[str, Any]) -> Settings:
    return Settings.from_stored(run.settings | {"campaigns": run.settings.get("campaigns", {}) | given})


def live_settings(warehouse: Warehouse, config: Path | None) -> Settings:
    settings = with_given(warehouse.live_run(), given_settings(config))
    tools = settings.email_tools | load_settings(config).email_tools
    return settings.model_copy(update={"email_tools": tools})


def for_its_tool(campaign: Campaign, path: Path, settings: Settings) -> Campaign:
    """The campaign in the format of the tool that its ``deliver_to`` names."""
    if not (name := campaign.deliver_to):
        return campaign
    if not (tool := settings.email_tools.get(name)):
        remedy = Advice(f" Add [email_tools.{name}] to the settings, and pass them with --config.")
        hint = suggestion(name, settings.email_tools) or remedy
        raise NextstayError(Message("there is no tool {name!r}.{hint}", "deliver_to", file=path, name=name, hint=hint))
    if campaign.format not in ("generic", tool.kind):
        cause = "{name} is {kind}, and {format} names another tool."
        raise NextstayError(
            Message(cause, "deliver_to", file=path, name=name, kind=tool.kind.title(), format=Key("format"))
        )
    return campaign.model_copy(update={"format": tool.kind})
