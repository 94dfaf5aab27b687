"""Options that several commands share."""

from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any

import typer


def date_option(name: str, help: str) -> Any:
    return typer.Option(name, parser=_parse_date, metavar="YYYY-MM-DD", help=help, show_default=False)


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date like 2026-03-31.") from None


def today() -> date:
    return datetime.now(UTC).date()


InputDir = Annotated[Path, typer.Option("--input", help="The folder of input tables.", metavar="DIR")]
WarehouseDir = Annotated[str, typer.Option("--warehouse", help="The warehouse folder.", metavar="DIR")]
ConfigFile = Annotated[Path | None, typer.Option("--config", help="A TOML settings file.", metavar="FILE")]
AsOf = Annotated[date | None, date_option("--as-of", "Use what was known when this day began (UTC). Default: today.")]
HorizonDays = Annotated[int | None, typer.Option("--horizon-days", help="How far ahead to predict. Default: 90.")]
