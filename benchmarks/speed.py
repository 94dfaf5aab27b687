"""Time and memory of what users run, beside the peers: ``python -m benchmarks.speed FOLDER [--members N]``.

The input is simulated CSV in order of date, so these figures say how fast, and nothing of accuracy. Prints Markdown.
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Annotated

import psutil
import typer

from benchmarks import shapes
from benchmarks.tables import print_table
from nextstay.memory import BUDGET_VARIABLE
from nextstay.resources import DAGS
from nextstay.simulate.folder import simulate
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import connect, literal

AS_OF = date(2027, 1, 2)
CHECKOUT = Path(__file__).parents[1]
EXAMPLES = CHECKOUT / "examples"
ALS = "MLlib ALS, train and score"
UPDATE = ("update", "--until", f"{AS_OF}T00:00:00")
# With the simulator's channel and rate_code, these make ten: of every type, and with few and with many values.
OWN_COLUMNS = {
    "market": "['leisure', 'corporate', 'group', 'crew'][1 + (hash(booking_id, 1) % 4)::INT]",
    "room_category": "'R' || hash(booking_id, 2) % 40",
    "company": "if(hash(member_id) % 4 = 0, 'Company ' || hash(member_id) % 50000, NULL)",
    "agency_ref": "'A' || hash(booking_id, 3) % 1000000000",
    "points": "hash(booking_id, 4) % 5000",
    "extras_spend": "hash(booking_id, 5) % 30000 / 100",
    "has_breakfast": "hash(booking_id, 6) % 2 = 0",
    "deposit_due_on": "check_in - 7",
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float  # Resident memory, summed over the process and all its descendants.
    peak_disk_gb: float  # The most by which the use of the temporary folder's disk grew.


def measure(*arguments: object, **environment: object) -> Cost:
    """Run ``python -m`` with these arguments."""
    started, peak, disk = time.perf_counter(), 0, [shutil.disk_usage(gettempdir()).used]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    process = psutil.Popen([sys.executable, "-m", *map(str, arguments)], stdout=sys.stderr, env=variables)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        disk.append(shutil.disk_usage(gettempdir()).used)
        with suppress(psutil.TimeoutExpired):
            process.wait(0.25)
    if process.returncode:
        sys.exit(f"Failed: {arguments}")
    cost = Cost(time.perf_counter() - started, peak / 2**30, (max(disk) - disk[0]) / 2**30)
    print(cost, *arguments, file=sys.stderr)  # The tables come last, and a failure should not lose what was measured.
    return cost


def night(source: Path, root: Path, days_back: int, *more: object, **environment: object) -> Cost:
    places = ("--input", source, "--warehouse", root)
    return measure("nextstay", "run", *places, "--as-of", AS_OF - timedelta(days_back), *more, **environment)


def night_through_airflow(source: Path, root: Path, days_back: int) -> Cost:
    with TemporaryDirectory() as home:
        variables = {
            "AIRFLOW_HOME": home,
            "AIRFLOW__CORE__DAGS_FOLDER": DAGS,
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "NEXTSTAY_INPUT": source,
            "NEXTSTAY_WAREHOUSE": root,
        }
        measure("airflow", "db", "migrate", **variables)
        measure("airflow", "dags", "reserialize", **variables)
        return measure("airflow", "dags", "test", "nextstay_nightly", AS_OF - timedelta(days_back), **variables)


def demo_night(folder: Path, *more: object, **environment: object) -> Cost:
    """With no compiled kernels yet, as after an installation."""
    source = folder / "input"
    measure("nextstay", "simulate", "--members", 2000, "--as-of", AS_OF, "--out", source, **environment)
    return night(source, folder / "warehouse", 0, *more, NUMBA_CACHE_DIR=folder / "kernels", **environment)


def other_commands(source: Path, root: Path, scratch: Path) -> dict[str, Cost]:
    # The simulated date is fixed, so by the clock the run is stale.
    (any_age := scratch / "any_age.toml").write_text("campaigns.max_run_age_days = 36500\n", encoding="utf-8")
    campaign, member = (EXAMPLES / "campaigns" / "hotels.toml", "--config", any_age), "M00000003"
    hotel = Warehouse(root).tables(Warehouse(root).live_run()).arrow("hotels")["hotel_id"][0]
    commands: dict[str, tuple[object, ...]] = {
        "update, a day's bookings": UPDATE,
        "status": ("status",),
        "sql, one member": ("sql", "member", "--param", f"member_id={member}"),
        "explain": ("explain", "--member", member, "--hotel", hotel),
        "suggest": ("suggest", "--member", member),
        "report": ("report",),
        "campaign preview": ("campaign", "preview", *campaign, "--html", scratch / "preview.html"),
        "campaign export": ("campaign", "export", *campaign, "--out", scratch / "outbox"),
        "campaign results": ("campaign", "results", campaign[0]),
        "tune": ("tune",),
        "rollback": ("rollback",),
        "forget": ("forget", member),
    }
    costs = {name: measure("nextstay", *arguments, "--warehouse", root) for name, arguments in commands.items()}
    return costs | {"check": measure("nextstay", "check", "--input", source, "--as-of", AS_OF)}


def earlier_release(commit: str, source: Path, scratch: Path) -> dict[str, Cost]:
    """The same work with the code of an earlier commit, and today's libraries."""
    archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", commit])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(scratch / "code", filter="tar")
    code, root = {"PYTHONPATH": scratch / "code" / "jobs"}, scratch / "warehouse"
    costs = {"the demo's first night": demo_night(scratch / "demo", **code)}
    code["NUMBA_CACHE_DIR"] = scratch / "demo" / "kernels"
    costs["first night"] = night(source, root, 1, **code)
    costs["update, a day's bookings"] = measure("nextstay", *UPDATE, "--input", source, "--warehouse", root, **code)
    return costs


def nights_with_kept_columns(source: Path, scratch: Path) -> dict[str, Cost]:
    """Two first nights on one input whose bookings have ten columns of the group's own: ignored, and then kept."""
    wide = shutil.copytree(source, scratch / "wide", ignore=shutil.ignore_patterns("bookings.csv"))
    further = ", ".join(f"{value} AS {name}" for name, value in OWN_COLUMNS.items())
    rows = f"SELECT *, {further} FROM read_csv({literal(source / 'bookings.csv')})"
    connect().execute(f"COPY ({rows}) TO {literal(wide / 'bookings.csv')}")
    (settings := scratch / "keep.toml").write_text(
        f"inputs.tables.bookings.keep = {['channel', 'rate_code', *OWN_COLUMNS]}\n", encoding="utf-8"
    )
    return {
        "first night, ten columns ignored": night(wide, scratch / "ignored", 3),
        "first night, ten columns kept": night(wide, scratch / "kept", 3, "--config", settings),
    }


def ingest(source: Path, root: Path, days_back: int) -> Cost:
    """Without the start of the run, which stores the opt-outs."""
    run = ("--run-id", f"ingest-{days_back}", "--warehouse", root)
    measure("nextstay", "step", "start", "--input", source, "--as-of", AS_OF - timedelta(days_back), *run)
    return measure("nextstay", "step", "ingest", *run)


def ingests_of_daily_files(source: Path, scratch: Path) -> dict[str, Cost]:
    """The second has the files of one more day."""
    shapes.daily_files(source, daily := scratch / "daily")
    last_days = [max((daily / table).iterdir()) for table in shapes.DAY_OF]
    hidden = [file.rename(file.with_name(f".{file.name}")) for file in last_days]
    costs = {"ingest of daily files, first": ingest(daily, scratch / "of daily", 0)}
    for file, name in zip(hidden, last_days, strict=True):
        file.rename(name)
    return costs | {"ingest of daily files, routine": ingest(daily, scratch / "of daily", -1)}


def nights_of_other_shapes(source: Path, root: Path, members: int, scratch: Path) -> dict[str, Cost]:
    """``root`` has a first night of ``source``, whose ranker a routine night of a like input can reuse."""
    shapes.everyone_has_stays(source, scratch / "stays")
    shapes.heavy_histories(source, scratch / "heavy")
    simulate(scratch / "hotels", members, AS_OF, hotels=20_000)
    copy = shutil.copytree(root, scratch / "of stays")
    return {
        "routine night, every member has stays": night(scratch / "stays", copy, 3),
        "first night, heavy histories": night(scratch / "heavy", scratch / "of heavy", 4),
        "first night, 20,000 hotels": night(scratch / "hotels", scratch / "of hotels", 4),
    }


def print_steps(root: Path, names: list[str]) -> None:
    nights = Warehouse(root).published_runs()
    cells = ([step, *(f"{night.steps[step].seconds:.1f}" for night in nights)] for step in nights[0].steps)
    print_table(f"Seconds per step: {nights[0].tables['members'].rows:,} members", ["step", *names], cells)
    disk = sum((root / file).stat().st_size for table in nights[-1].tables.values() for file in table.files)
    print(f"A run takes {disk / 2**30:.2f} GB of disk. The machine has {os.cpu_count()} cores.\n", flush=True)


def main(
    folder: Path,
    members: int = 780_000,
    skew: bool = False,
    hotels: int | None = None,
    routine: Annotated[
        bool, typer.Option(help="Also run later nights, the DAG, the other commands and the console.")
    ] = True,
    hard: Annotated[bool, typer.Option(help="Also time inputs of other shapes, and files in other forms.")] = True,
    peers: Annotated[bool, typer.Option(help="Also run Spark MLlib's ALS.")] = True,
    keep: Annotated[bool, typer.Option(help="Also run a night with ten kept columns, and one without.")] = False,
    baseline: Annotated[str, typer.Option(help="A commit whose code is timed too.")] = "",
    memory_gb: Annotated[float | None, typer.Option(help="The memory budget of every command.")] = None,
) -> None:
    source = folder.resolve() / f"input-{members}-{hotels}-{skew}"
    if not source.exists():
        simulate(source, members, AS_OF, hotels=hotels, skew=skew)
    if memory_gb:
        os.environ[BUDGET_VARIABLE] = str(memory_gb)
    with TemporaryDirectory(dir=folder.resolve()) as name:
        scratch, root = Path(name), Path(name, "warehouse")
        demo = demo_night(scratch / "demo", "--config", EXAMPLES / "demo.toml")
        os.environ["NUMBA_CACHE_DIR"] = str(scratch / "demo" / "kernels")
        costs = {"first night": night(source, root, 4)}
        hard_costs = nights_of_other_shapes(source, root, members, scratch) if hard else {}
        if routine:
            costs["routine night"] = night(source, root, 3)
            costs["routine night, through the DAG"] = night_through_airflow(source, root, 2)
        print_steps(root, list(costs))
        if hard:
            costs |= hard_costs | ingests_of_daily_files(source, scratch)
            subprocess.run([sys.executable, "-m", "benchmarks.forms", source], check=True)
        costs["the demo's first night"] = demo
        if routine:
            subprocess.run([sys.executable, "-m", "benchmarks.console", root], check=True)
            costs["routine night, two years of sends"] = night(source, root, 1)
            costs |= other_commands(source, root, scratch)
        costs |= nights_with_kept_columns(source, scratch) if keep else {}
        earlier = earlier_release(baseline, source, scratch / "earlier") if baseline else {}
        if peers:
            costs[ALS] = measure("benchmarks.mllib", source, scratch / "als")

    def ratio(cost: Cost, other: Cost | None) -> str:
        return f"{cost.seconds / other.seconds:.2f}" if other else ""

    cells = (
        [
            name,
            f"{cost.seconds:.1f}",
            ratio(cost, costs.get(ALS)),
            ratio(cost, earlier.get(name)),
            f"{cost.peak_gb:.1f}",
            f"{cost.peak_disk_gb:.1f}",
        ]
        for name, cost in costs.items()
    )
    print_table("Commands", ["", "seconds", "against ALS", "against the baseline", "peak GB", "peak GB of disk"], cells)


if __name__ == "__main__":
    typer.run(main)
