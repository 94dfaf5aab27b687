"""The command that makes up an input folder."""

from datetime import date
from typing import Annotated, Any, Literal

import typer

from nextstay.cli.options import date_option, today
from nextstay.storage import location

app = typer.Typer()


@app.command()
def simulate(
    members: Annotated[int, typer.Option(help="How many members. The other tables grow with them.", metavar="N")],
    out: Annotated[
        Any, typer.Option(parser=location, help="A new or empty folder, or an earlier simulation.", metavar="DIR")
    ],
    seed: Annotated[int, typer.Option(help="The same seed and options give the same files.", metavar="N")] = 0,
    as_of: Annotated[date | None, date_option("--as-of", "History ends when this day begins. Default: today.")] = None,
    hotels: Annotated[int | None, typer.Option(help="How many hotels. Default: up to 4,574.", metavar="N")] = None,
    format: Annotated[Literal["csv", "parquet"], typer.Option(help="The files' format.")] = "csv",
    skew: Annotated[bool, typer.Option("--skew", help="Add one huge country, hotel and agency account.")] = False,
    warehouse: Annotated[
        Any,
        typer.Option(parser=location, help="Members respond to the sends in this warehouse's ledger.", metavar="DIR"),
    ] = None,
    past_sends: Annotated[
        int, typer.Option(help="Make up this many weekly sends, and put them in a new --warehouse.", metavar="N")
    ] = 0,
) -> None:
    """Write a made-up hotel group's input tables, to try nextstay or to time it."""
    from nextstay.simulate import folder

    rows = folder.simulate(out, members, as_of or today(), seed, hotels, format, skew, warehouse, past_sends)
    for name, count in rows.items():
        print(f"{count:>12,}  {out / name}")
