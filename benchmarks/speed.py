"""Time and memory of each step and command, beside the peers: ``python -m benchmarks.speed FOLDER [--members N]``.

The data is simulated, so these figures say how fast, and nothing of accuracy. Prints Markdown.
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import psutil
import typer

from benchmarks.tables import print_table
from nextstay.resources import DAGS
from nextstay.simulate.folder import simulate
from nextstay.warehouse.store import Warehouse

AS_OF = date(2027, 1, 2)
EXAMPLES = Path(__file__).parents[1] / "examples" / "campaigns"


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float  # Resident memory, summed over the process and all its descendants.


def measure(*arguments: object) -> Cost:
    """Run ``python -m`` with these arguments."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.25)
    if process.returncode:
        sys.exit(f"Failed: {arguments}")
    return Cost(time.perf_counter() - started, peak / 2**30)


def dag_seconds(path: Path) -> float:
    code = (
        "import runpy, sys, time; from airflow.sdk import DAG, BaseOperator; started = time.perf_counter(); "
        "runpy.run_path(sys.argv[1]); print(time.perf_counter() - started)"
    )
    with TemporaryDirectory() as home:
        printed = subprocess.check_output([sys.executable, "-c", code, path], env=os.environ | {"AIRFLOW_HOME": home})
    return float(printed.split()[-1])


def main(
    folder: Path,
    members: int = 780_000,
    skew: bool = False,
    hotels: int | None = None,
    peers: Annotated[bool, typer.Option(help="Also run Spark MLlib's ALS and implicit.")] = True,
    routine: Annotated[bool, typer.Option(help="Also run a second night, and the other commands.")] = True,
    pruned: Annotated[bool, typer.Option(help="Also tune, and run a night with the sources that remain.")] = True,
) -> None:
    source, root = folder / "input", folder / "warehouse"
    if not source.exists():
        simulate(source, members, AS_OF, hotels=hotels, format="parquet", skew=skew)
    shutil.rmtree(root, ignore_errors=True)

    def nextstay(*arguments: object) -> Cost:
        return measure("nextstay", *arguments, "--warehouse", root)

    costs = {"first night": nextstay("run", "--input", source, "--as-of", AS_OF - timedelta(2))}
    if routine:
        costs["routine night"] = nextstay("run", "--input", source, "--as-of", AS_OF - timedelta(1))
    nights = Warehouse(root).published_runs()
    cells = ([step, *(f"{night.steps[step].seconds:.1f}" for night in nights)] for step in nights[0].steps)
    print_table(f"Seconds per step: {members:,} members, {os.cpu_count()} cores", ["step", *costs], cells)
    disk = sum((root / file).stat().st_size for table in nights[-1].tables.values() for file in table.files)
    print(f"A run takes {disk / 2**30:.2f} GB of disk.\n", flush=True)

    if routine:
        costs["--help"] = measure("nextstay", "--help")
        print(f"The slowest DAG file imports in {max(map(dag_seconds, DAGS.glob('*.py'))):.2f} s after Airflow.\n")
        costs["sql, one member"] = nextstay("sql", "member", "--param", "member_id=M00000003")
        # The simulated date is fixed, so by the clock the run is stale.
        (any_age := folder / "any_age.toml").write_text("campaigns.max_run_age_days = 36500\n", encoding="utf-8")
        places = ("--out", folder / "outbox", "--config", any_age)
        costs["campaign export"] = nextstay("campaign", "export", EXAMPLES / "hotels.toml", *places)
        costs["report"] = nextstay("report")
        costs["update, a day's bookings"] = nextstay("update", "--input", source, "--until", f"{AS_OF}T00:00:00")
    if routine and pruned:
        costs["tune"] = nextstay("tune")
        costs["night pruned by tuning"] = nextstay("run", "--input", source, "--as-of", AS_OF)
        kept = Warehouse(root).tables(Warehouse(root).live_run()).arrow("ranker")["models"][0].as_py()
        print(f"Tuning kept {', '.join(kept)}.\n")
    if peers:
        costs["MLlib ALS, train and score"] = measure("benchmarks.mllib", source, folder / "als")
    peer = costs.get("MLlib ALS, train and score")
    cells = (
        [name, f"{cost.seconds:.1f}", f"{cost.seconds / peer.seconds:.2f}" if peer else "", f"{cost.peak_gb:.1f}"]
        for name, cost in costs.items()
    )
    print_table("Commands", ["", "seconds", "against ALS", "peak GB"], cells)
    if peers:
        subprocess.run([sys.executable, "-m", "benchmarks.kernels", root], check=True)


if __name__ == "__main__":
    typer.run(main)
