"""A run's manifest: what went in, what each step wrote, and what the audit found."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel

FORMAT_VERSION = 1


class TableRecord(BaseModel):
    files: list[str]  # Relative to the warehouse, so that it can be moved.
    rows: int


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


class Manifest(BaseModel):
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
    taken_down_events: list[str] = []
    warnings: list[str] = []
    steps: dict[str, StepRecord] = {}

    @property
    def tables(self) -> dict[str, TableRecord]:
        return {name: table for step in self.steps.values() for name, table in step.tables.items()}
