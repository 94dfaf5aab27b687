"""Accuracy at many horizons and dates, beside the best peer: ``python -m benchmarks.grid DATA_FOLDER``.

Each cell is a night with the default settings, tested on the horizon that follows. Prints Markdown.
"""

import json
import tempfile
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import MAX_TESTED_MEMBERS, tuned_peers
from benchmarks.tables import print_table
from nextstay.backtest import measures
from nextstay.backtest.split import run_split
from nextstay.methods.ranking.lists import Recommender
from nextstay.methods.ranking.metrics import interval
from nextstay.methods.ranking.ranker import Ranker
from nextstay.scoring.arrays import sample_members
from nextstay.scoring.stored_models import load_levelled_method, load_used_models
from nextstay.settings import Settings

# Set -> horizon in days -> as-of dates.
GRID = {
    "booking-site": {
        30: ["2020-02-01", "2020-08-01", "2020-11-01", "2022-03-01"],
        90: ["2020-01-01", "2020-07-01", "2020-08-15", "2020-10-01", "2021-01-01", "2021-07-01", "2022-01-01"],
        182: ["2020-03-01", "2020-09-01", "2020-12-01", "2021-10-01", "2022-05-01"],
        365: ["2019-09-01", "2020-01-01", "2020-07-01", "2020-10-01", "2021-01-15", "2021-04-01", "2021-11-01"],
    },
    "expedia": {30: ["2014-10-01"], 90: ["2014-04-01"], 182: ["2014-03-01"], 270: ["2014-04-01"], 365: ["2014-01-01"]},
    "movielens-100k": {30: ["1998-03-01"], 90: ["1998-01-15"], 150: ["1997-11-20"]},
    "gowalla-nyc": {30: ["2010-04-01"], 90: ["2010-06-01"], 270: ["2010-01-20"]},
    "tripadvisor": {90: ["2007-07-01"], 365: ["2005-01-01", "2006-01-01", "2007-01-01", "2008-01-01"]},
    "foursquare-us": {182: ["2012-11-01"], 365: ["2012-08-20"]},
}


class Cell(NamedTuple):
    members: int
    stage: str
    ndcg: float
    best_peer: str
    ratio: float
    gain: float
    margin: float


def measure(data: Path, horizon_days: int, as_of: date, kept: Path) -> Cell:
    """``kept`` is the file of the peers' NDCG per member. They take half the time, and are run only if it is absent."""
    with tempfile.TemporaryDirectory() as folder:
        split = run_split(Path(folder), data, as_of, Settings(horizon_days=horizon_days), "time", every_model=False)
        has_history = np.flatnonzero(split.bookers.members.counts)[:MAX_TESTED_MEMBERS]
        tested, truth = split.bookers.members.take(has_history), split.bookers.truth[has_history]
        ranker = load_levelled_method(split.tables)
        assert isinstance(ranker, Ranker)
        models = cache(partial(load_used_models, split.tables, ranker.sources))
        recommender = Recommender(split.context, ranker, models, split.settings.ranker.candidates_per_source)
        lists = recommender.lists(tested, split.context.hotels.is_open(split.context.day), 10)
        ours = measures.per_member(lists, tested, truth)["all"]["ndcg@10"]
        if not kept.exists():
            members = sample_members(split.tables, split.tables.rows("members"))
            with threadpool_limits(1, "blas"):
                found = tuned_peers(split, members, np.searchsorted(members.key, tested.key), truth)
            kept.write_text(json.dumps({name: figures["ndcg"].tolist() for name, figures in found.items()}))
    peers = {name: np.array(values) for name, values in json.loads(kept.read_text()).items()}
    best = max(peers, key=lambda name: peers[name].mean())
    stage, ratio = json.loads(ranker.summary)["stage"], ours.mean() / peers[best].mean()
    return Cell(len(tested), stage, ours.mean(), best, ratio, *interval(ours - peers[best]))


def _summary(cells: list[Cell]) -> list[str]:
    ratios = np.array([cell.ratio for cell in cells])
    clear = sum(cell.gain > cell.margin for cell in cells), sum(cell.gain < -cell.margin for cell in cells)
    spread = np.exp(np.log(ratios).mean()), ratios.min(), ratios.max()
    return [str(len(cells)), *(f"{each:.3f}" for each in spread), *map(str, clear)]


def main(
    data: Path,
    peers: Annotated[Path | None, typer.Option(help="A folder that keeps the peers' results for the next run.")] = None,
) -> None:
    by_set: dict[str, list[Cell]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        (folder := peers or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for name, horizons in GRID.items():
            rows = []
            for days, day in ((days, day) for days, dates in horizons.items() for day in dates):
                cell = measure(data / name, days, date.fromisoformat(day), folder / f"{name}_{days}_{day}.json")
                by_set.setdefault(name, []).append(cell)
                lead = f"{cell.ratio:.3f} ({cell.gain:+.4f} ±{cell.margin:.4f})"
                rows.append([str(days), day, f"{cell.members:,}", cell.stage, f"{cell.ndcg:.4f}", cell.best_peer, lead])
            print_table(name, ["Horizon", "As of", "Members", "Ranker", "NDCG@10", "Best peer", "Over it"], rows)
    by_set["All"] = [cell for cells in by_set.values() for cell in cells]
    header = ["", "Cells", "Geometric mean", "Lowest", "Highest", "Clear wins", "Clear losses"]
    print_table("Over the best peer", header, ([name, *_summary(cells)] for name, cells in by_set.items()))


if __name__ == "__main__":
    typer.run(main)
