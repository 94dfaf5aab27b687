"""The command that answers as a website would."""

from datetime import datetime
from typing import Annotated, Literal

import typer

from nextstay.cli.options import RowFormat, WarehouseDir, time_option
from nextstay.errors import NextstayError

app = typer.Typer()


@app.command()
def suggest(
    warehouse: WarehouseDir,
    member: Annotated[str | None, typer.Option(metavar="ID", help="Leave it out for a stranger.")] = None,
    search: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LEVEL=TARGET", help="One of today's searches, such as city=Lyon or hotel=H12. Oldest first."
        ),
    ] = None,
    count: Annotated[int, typer.Option(help="How many hotels.")] = 8,
    method: Annotated[
        Literal["hybrid", "model_1", "model_2"], typer.Option(help="The blend, or one model.")
    ] = "hybrid",
    at: Annotated[datetime | None, time_option("--at", "Answer as at this time (UTC), not now.")] = None,
    style: RowFormat = "table",
) -> None:
    """Suggest hotels to one member, given what they have searched for today."""
    from dataclasses import asdict

    import pyarrow as pa

    from nextstay.analysts.output import print_rows
    from nextstay.search.suggester import Search, Suggester

    searches = []
    for text in search or ():
        level, _, target = text.partition("=")
        if not target:
            raise NextstayError(f"--search {text!r} needs a level and a target, as in city=Lyon or hotel=H12.")
        searches.append(Search(level.strip().lower(), target.strip()))
    suggester = Suggester(warehouse)
    for wanted in searches:
        suggester.check(wanted)
    found = suggester.suggest(member, searches, count, method, at)
    print_rows(pa.Table.from_pylist([asdict(row) for row in found]).to_reader(), style)
