"""Commands that follow bookings as they arrive."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from nextstay.cli.options import AsOf, ConfigFile, InputDir, WarehouseDir, today

app = typer.Typer()


def parse_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a time like 2026-03-31T12:00 or 2026-03-31T14:00+02:00.") from None
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


@app.command()
def update(
    input_dir: InputDir,
    warehouse: WarehouseDir,
    until: Annotated[
        datetime | None,
        typer.Option(parser=parse_time, metavar="TIME", help="Use what was known before this (UTC). Default: now."),
    ] = None,
) -> None:
    """Fold new bookings, cancellations and hotels into the live run, and publish fresh lists for those members."""
    from nextstay.updating.update import update_live_run
    from nextstay.warehouse.store import Warehouse

    print(update_live_run(Warehouse(warehouse), input_dir, until))


@app.command()
def replay(
    input_dir: InputDir,
    as_of: AsOf = None,
    config: ConfigFile = None,
    plots: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the page of plots.")] = Path(
        "replay.html"
    ),
    json_file: Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Also write every figure.")] = None,
    repeats: Annotated[bool, typer.Option("--repeats", help="Also list and test hotels booked before.")] = False,
    max_bookings: Annotated[int, typer.Option(min=100, help="With more, replay a sample of the members.")] = 200_000,
) -> None:
    """Test the streaming models on each booking before they learn from it, beside their plainer twins."""
    import json
    import tempfile

    from rich.console import Console

    from nextstay.drift import render
    from nextstay.drift.replay import ingest_stream, replay
    from nextstay.settings import load_settings
    from nextstay.warehouse.files import write_text

    settings, as_of = load_settings(config), as_of or today()
    with tempfile.TemporaryDirectory(prefix="nextstay-replay-") as folder:
        result = replay(ingest_stream(Path(folder), input_dir, as_of, settings), settings, as_of, max_bookings, repeats)
    Console(width=120).print(*render.for_terminal(result), sep="\n")
    if json_file:
        write_text(json_file, json.dumps(result, indent=1, default=str, allow_nan=False))
    write_text(plots, render.as_page(result))
    print(f"Plots: {plots}")
