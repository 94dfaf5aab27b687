"""Commands for analysts."""

from typing import Annotated, Literal

import typer

from nextstay.cli.options import RowFormat, WarehouseDir
from nextstay.errors import NextstayError
from nextstay.storage import location

app = typer.Typer()

RunId = Annotated[str | None, typer.Option("--run", metavar="ID", help="An earlier run. Default: the live one.")]


@app.command()
def sql(
    warehouse: WarehouseDir,
    query: Annotated[
        str | None, typer.Argument(help="DuckDB SQL or a ready query's name. Omit it for a prompt.")
    ] = None,
    style: RowFormat = "table",
    run_id: RunId = None,
    given: Annotated[
        list[str] | None, typer.Option("--param", metavar="NAME=VALUE", help="The value of $NAME in the query.")
    ] = None,
    list_queries: Annotated[bool, typer.Option("--list", help="List the ready queries.")] = False,
) -> None:
    """Query the published tables and the ledger."""
    import duckdb

    from nextstay.analysts.output import print_rows
    from nextstay.analysts.session import connect, named_queries, run_query

    if list_queries:
        for name, text in named_queries().items():
            print(f"{name:24}{text.splitlines()[0].removeprefix('--')}")
        return
    if not all("=" in pair for pair in given or []):
        raise NextstayError("--param needs a name and a value, as in --param member_id=M00000003.")
    parameters = dict(pair.partition("=")[::2] for pair in given or [])
    try:
        with connect(warehouse, run_id) as connection:
            if query is not None:
                print_rows(run_query(connection, query, parameters), style)
                return
            from nextstay.analysts.prompt import prompt

            if not prompt(connection, style, parameters):
                raise typer.Exit(1)
    except duckdb.Error as error:
        raise NextstayError(str(error)) from error


@app.command()
def explain(
    warehouse: WarehouseDir,
    member: Annotated[str, typer.Option(metavar="ID", help="The member's id.")],
    hotel: Annotated[str, typer.Option(metavar="ID", help="The hotel's id or name.")],
    run_id: RunId = None,
    format: Annotated[Literal["table", "json"], typer.Option(help="How to print it.")] = "table",
) -> None:
    """Show why a member got a hotel, or did not: the stays, searches and scores behind it."""
    import json
    from dataclasses import asdict

    from nextstay.analysts.explain import explain
    from nextstay.analysts.explain_display import describe
    from nextstay.warehouse.store import Warehouse

    found = explain(Warehouse(warehouse), member, hotel, run_id)
    print(json.dumps(asdict(found), indent=1, default=str) if format == "json" else describe(found))


@app.command()
def report(
    warehouse: WarehouseDir,
    run_id: RunId = None,
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Default: in the warehouse, under reports.")] = None,
) -> None:
    """Write a run's report, one self-contained HTML page, and print where it is."""
    from nextstay.analysts.report import write_report
    from nextstay.warehouse.store import Warehouse

    store = Warehouse(warehouse)
    if not (run_id or store.live_run_id()) and (runs := store.runs()):  # The first night has failed, or is under way.
        run_id = runs[-1].run_id
    print(write_report(store, store.run(run_id) if run_id else store.live_run(), location(out) if out else None))
