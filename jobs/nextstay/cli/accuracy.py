"""Commands that measure and improve accuracy."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import typer

from nextstay.cli.options import ConfigFile, HorizonDays, InputDir, JsonFile, WarehouseDir, date_option, require_input

app = typer.Typer()


@app.command()
def backtest(
    as_of: Annotated[
        date, date_option("--as-of", "Train on what was known when this day began, and test on the rest.")
    ],
    input_dir: InputDir = None,
    horizon_days: HorizonDays = None,
    config: ConfigFile = None,
    json_file: JsonFile = None,
    split: Annotated[
        Literal["time", "per-member"], typer.Option(help="per-member is the thesis's 80/20 split, which flatters.")
    ] = "time",
    ranker_age_days: Annotated[int, typer.Option(min=0, help="Train the ranker this many days earlier.")] = 0,
) -> None:
    """Compare the ranker, every model and the baselines on the bookings that followed a date."""
    import json
    import tempfile

    from rich.console import Console

    from nextstay.backtest.compare import compare
    from nextstay.backtest.render import render
    from nextstay.backtest.split import run_split
    from nextstay.settings import load_settings
    from nextstay.storage.files import write_text

    settings = load_settings(config, horizon_days=horizon_days).embedded()
    require_input(input_dir, settings)
    with tempfile.TemporaryDirectory(prefix="nextstay-backtest-") as folder:
        result = compare(run_split(Path(folder), input_dir, as_of, settings, split, ranker_age_days), split)
    Console(width=150).print(*render(result), sep="\n")
    if json_file:
        write_text(json_file, json.dumps(result, indent=1, allow_nan=False))


@app.command()
def tune(warehouse: WarehouseDir) -> None:
    """Tune the models and retrain the ranker on the live run. Later nights use the changes if they pay."""
    from nextstay.operations.tune import tune
    from nextstay.warehouse.store import Warehouse

    tuning = tune(Warehouse(warehouse))
    if tuning is None:
        print("Nothing to tune: the live run uses no ranker, or has too little history to validate one.")
        return
    for model, changes in tuning.changed_settings.items():
        print(f"Tuned {model}: {', '.join(f'{name} = {value}' for name, value in changes.items())}")
    print(f"Dropped sources: {', '.join(tuning.dropped_sources) or 'none'}")
    print(f"NDCG@10 on held-out members: {tuning.ndcg:.4f} with these changes, {tuning.ndcg_before:.4f} without.")
    print("Promoted." if tuning.is_promoted else "Not promoted: the ranker was retrained without the changes.")
