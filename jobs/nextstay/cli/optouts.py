"""Commands for the stored opt-outs."""

from typing import TYPE_CHECKING, Annotated

import typer

from nextstay.cli.options import WarehouseDir
from nextstay.errors import NextstayError
from nextstay.storage import location

if TYPE_CHECKING:
    from nextstay.operations.optouts import Outcome

app = typer.Typer()
optouts = typer.Typer(help="Store who must get no email, or lift a suppression.", no_args_is_help=True)
app.add_typer(optouts, name="optouts")


@optouts.command()
def add(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="An email tool's own export, or a list of ids or addresses.")
    ],
    warehouse: WarehouseDir,
) -> None:
    """Suppress everyone who has opted out in these files. It holds until it is lifted, and the files can go."""
    from nextstay.operations.optouts import add
    from nextstay.warehouse.store import Warehouse

    _show(add(Warehouse(warehouse), list(map(location, files))))


@optouts.command()
def lift(
    people: Annotated[list[str], typer.Argument(metavar="ID_OR_ADDRESS...", help="Member ids or email addresses.")],
    warehouse: WarehouseDir,
) -> None:
    """End the suppression of people who have asked for email again. They still need a yes in members."""
    from nextstay.operations.optouts import lift
    from nextstay.warehouse.store import Warehouse

    _show(lift(Warehouse(warehouse), people))


def _show(outcome: "Outcome") -> None:
    from nextstay.sources.values import masked

    for line in outcome.done:
        print(masked(line))
    if outcome.problems:
        raise NextstayError("\n".join(outcome.problems))
