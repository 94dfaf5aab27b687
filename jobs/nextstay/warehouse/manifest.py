"""A run's manifest: what went in, what each step wrote, and what the audit found."""

from datetime import date, datetime, time
from typing import Any, Literal

from pydantic import BaseModel

FORMAT_VERSION = 1


class Overlay(BaseModel):
    """All that updates have changed in a table since its night."""

    column: str
    hidden: str  # A file with that column alone. The night's rows that have one of its values are hidden.
    added: str  # A file with the rows that take their place.


class TableRecord(BaseModel):
    files: list[str]  # Relative to the warehouse, so that it can be moved.
    rows: int  # As a reader sees them.
    overlay: Overlay | None = None

    @property
    def all_files(self) -> list[str]:
        return [*self.files, self.overlay.hidden, self.overlay.added] if self.overlay else self.files


class CheckResult(BaseModel):
    table: str
    check: str
    outcome: Literal["passed", "failed", "crashed"]
    offending_rows: int | None = None
    detail: str = ""


class StepRecord(BaseModel):
    seconds: float = 0.0
    is_reused: bool = False
    tables: dict[str, TableRecord] = {}
    skipped: dict[str, str] = {}  # Method -> what it lacked.
    warnings: list[str] = []
    facts: dict[str, Any] = {}
    checks: list[CheckResult] = []


class Update(BaseModel):
    night_run_id: str
    until: datetime  # UTC, with no zone, like the tables' timestamps.
    published_at: datetime | None = None


class Manifest(BaseModel):
    """An update's manifest is its night's, with another id and one more step, whose tables have overlays.

    It keeps the night's dates and inputs: its models are no fresher, and consent is still read from the same folder.
    """

    format_version: int = FORMAT_VERSION
    run_id: str
    as_of: date
    started_at: datetime
    published_at: datetime | None = None
    code_version: str
    fingerprint: str  # Of the inputs, settings, date and code: runs that share it share their finished steps.
    input_dir: str
    inputs: dict[str, list[str]]  # Table -> absolute paths. Column mappings are in the settings.
    input_bytes: int = 0
    settings: dict[str, Any]
    events_written_at: datetime | None = None  # Of the newest events file that the run read.
    events_crawled_at: datetime | None = None
    taken_down_events: list[str] = []
    erasure_count: int = 0  # When the run started.
    warnings: list[str] = []
    is_rolled_back: bool = False  # Then later nights neither compare with it nor build on it.
    failure: str | None = None
    steps: dict[str, StepRecord] = {}
    update: Update | None = None

    @property
    def known_until(self) -> datetime:
        """Bookings and cancellations from this moment on are not in the run."""
        return self.update.until if self.update else datetime.combine(self.as_of, time())

    @property
    def night_run_id(self) -> str:
        return self.update.night_run_id if self.update else self.run_id

    @property
    def updated_at(self) -> float:
        """When an update was published, in seconds. 0 for a night, which comes before its updates."""
        return self.update.published_at.timestamp() if self.update and self.update.published_at else 0

    @property
    def all_warnings(self) -> list[str]:
        return self.warnings + [warning for step in self.steps.values() for warning in step.warnings]

    @property
    def tables(self) -> dict[str, TableRecord]:
        return {name: table for step in self.steps.values() for name, table in step.tables.items()}
