"""Commands for whoever sets nextstay up and is on call for it."""

from pathlib import Path
from typing import Annotated

import typer

from nextstay.cli.options import WarehouseDir
from nextstay.errors import NextstayError

app = typer.Typer()


@app.command()
def init(file: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("nextstay.toml")) -> None:
    """Write a settings file with every setting explained and commented out."""
    from nextstay.analysts.reference import settings_file

    if file.exists():
        raise NextstayError(f"{file} exists already. Name another file, or delete it first.")
    file.write_text(settings_file(), encoding="utf-8")
    print(f"Wrote {file}. Pass it to other commands as --config {file}.")


@app.command()
def status(warehouse: WarehouseDir) -> None:
    """Show the live run, its warnings, and the other runs that are kept or unfinished."""
    from nextstay.operations.status import describe
    from nextstay.warehouse.store import Warehouse

    print(*describe(Warehouse(warehouse)), sep="\n")


@app.command()
def rollback(
    warehouse: WarehouseDir,
    run_id: Annotated[str | None, typer.Option("--to", metavar="ID", help="Any published run that is kept.")] = None,
) -> None:
    """Make the previous night live again. The ledger, opt-outs, erasures, crawls and rankers stay as they are."""
    from nextstay.sources.optouts.store import store_for_live_run
    from nextstay.warehouse.store import Warehouse

    store = Warehouse(warehouse)
    store_for_live_run(store)  # Exports are about to stop reading this run's folder.
    run = store.roll_back(run_id)
    print(f"Live run: {run.run_id}, as of {run.as_of}. The next run that is published replaces it.")


@app.command()
def forget(
    warehouse: WarehouseDir,
    member_ids: Annotated[list[str], typer.Argument(metavar="MEMBER_ID...", help="As they stand in the tables.")],
) -> None:
    """Erase members from every run, model, reject and ledger row, and keep them out of later runs. It is final."""
    from nextstay.operations.forget import forget
    from nextstay.warehouse.store import Warehouse

    if any("@" in member_id for member_id in member_ids):
        raise NextstayError("The warehouse holds no email addresses. Pass the member's member_id.")
    if not all(member_id.strip() for member_id in member_ids):
        raise NextstayError("One of the ids is empty.")
    erased = forget(Warehouse(warehouse), [member_id.strip() for member_id in member_ids])
    print(f"Erased {erased:,} stored rows." if erased else "No stored row has such an id: check its spelling.")
    print(
        "Later runs leave these ids out. Input files and exported lists lie outside the warehouse, and are unchanged."
    )
