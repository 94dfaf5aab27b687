"""Commands that run the night."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from nextstay.cli.options import (
    AsOf,
    ConfigFile,
    HorizonDays,
    InputDir,
    WarehouseDir,
    input_option,
    require_input,
    today,
)
from nextstay.errors import NextstayError
from nextstay.steps.graph import NIGHT

app = typer.Typer()

TASKS = f"start, {', '.join(NIGHT.tasks)}, publish"


@app.command()
def run(
    warehouse: WarehouseDir,
    input_dir: InputDir = None,
    as_of: AsOf = None,
    horizon_days: HorizonDays = None,
    config: ConfigFile = None,
) -> None:
    """Run the whole night, and publish its tables if the audit passes."""
    from nextstay.warehouse.manifest import new_run_id
    from nextstay.warehouse.under_way import WHOLE_NIGHT, noting_night

    as_of = as_of or today()
    with noting_night(warehouse, run_id := new_run_id(as_of), WHOLE_NIGHT, as_of):
        from nextstay.operations.destinations.deliver import deliver
        from nextstay.operations.night import run_night
        from nextstay.settings import load_settings
        from nextstay.warehouse.store import Warehouse

        settings = load_settings(config, horizon_days=horizon_days)
        require_input(input_dir, settings)
        manifest = run_night(Warehouse.create(warehouse), input_dir, as_of, settings, run_id)
    print(f"Published run {manifest.run_id}: {manifest.tables['member_profiles'].rows:,} members.")
    for fallback in manifest.fallbacks:
        print(f"Warning: {fallback}")
    deliver(Warehouse(warehouse), f"Run {manifest.run_id} is published.")


@app.command()
def step(
    name: Annotated[str, typer.Argument(help=f"In this order: {TASKS}. Or else a single step.")],
    warehouse: WarehouseDir,
    run_id: Annotated[str, typer.Option(help="Names the run that the step belongs to.")],
    input_dir: Annotated[Any, input_option("The folder of input tables, for start.")] = None,
    as_of: AsOf = None,
    config: ConfigFile = None,
) -> None:
    """Run one part of a night, for a scheduler. Later ones keep the date, inputs and settings given to start."""
    from nextstay.warehouse.under_way import noting_night

    if name not in ("start", *NIGHT.tasks, *NIGHT.names, "publish"):
        raise NextstayError(f"There is no step {name!r}. The parts: {TASKS}. The steps: {', '.join(NIGHT.names)}.")
    as_of = as_of or today()
    with noting_night(warehouse, run_id, name, as_of if name == "start" else None):
        _run_step(name, warehouse, run_id, input_dir, as_of, config)


def _run_step(name: str, warehouse: str, run_id: str, input_dir: Any, as_of: date, config: Path | None) -> None:
    from nextstay.night.runner import run_task
    from nextstay.operations.reports import reporting_failure
    from nextstay.settings import Settings, load_settings
    from nextstay.warehouse.store import Warehouse

    settings = load_settings(config)
    if name == "start":
        from nextstay.operations.night import start_night

        if input_dir is None and settings.inputs.needs_folder:
            raise NextstayError("The step start needs --input.")
        start_night(Warehouse.create(warehouse), input_dir, as_of, settings, run_id)
        return
    store = Warehouse(warehouse)
    manifest = store.run(run_id)
    if "start" in store.attempts(run_id):  # Only a failed start leaves an attempt.
        raise NextstayError(f"The step start of run {run_id} has not passed. Run it again first.")
    settings = Settings.from_stored(manifest.settings | {"spark": settings.spark})
    if name == "publish":
        from nextstay.operations.night import publish

        publish(store, manifest, settings)
    else:
        with reporting_failure(store):
            run_task(store, manifest, settings, NIGHT, NIGHT.tasks.get(name, [name]))
