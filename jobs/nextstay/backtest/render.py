"""A backtest's result as tables for a terminal."""

from collections.abc import Iterable, Iterator
from typing import Any

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from nextstay.backtest import searches
from nextstay.backtest.compare import BASELINE, TWINS
from nextstay.methods.search.models import RESULTS

METRICS = ["recall@5", "recall@10", "ndcg@5", "ndcg@10", "precision@10", "mrr@10"]
TITLES = {"all": "All hotels", "new": "New hotels, on the list of new hotels", "repeat": "Hotels booked again"}
SEARCH_TITLES = {"after a search": "Suggestions, for bookings after a search", "all": "Suggestions, for all bookings"}


def render(result: dict[str, Any]) -> Iterator[RenderableType]:
    yield Text(
        f"As of {result['as_of']}, horizon {result['horizon_days']} days, {result['split']} split, "
        f"{result['members']:,} members. ± is half a 95% interval; gains are in NDCG@10, paired by member."
    )
    for hotels, title in TITLES.items():
        if rows := [row for row in result["accuracy"] if (row["hotels"], row["group"]) == (hotels, "all")]:
            body = ([row["model"], *(f"{row[metric]:.4f}" for metric in METRICS), _against(row)] for row in rows)
            yield _table(f"{title} ({rows[0]['members']:,} members)", ["model", *METRICS, "gain"], body)
    for kind in ("segment", "bookings", "cluster"):
        yield from _by_group(result["accuracy"], kind)
    if rows := result["local_against_global"]:
        body = ([row["model"], f"{row['local']:.4f}", f"{row['global']:.4f}", _gain(row)] for row in rows)
        yield _table("NDCG@10 of local and global models", ["model", "local", "global", "gain"], body)
    body = (
        [name, f"{row['coverage']:.1%}", f"{row['effective_hotels']:.0f}", f"{row['cities_per_list'] or 0:.1f}"]
        for name, row in result["variety"].items()
    )
    yield _table("Coverage and diversity", ["model", "hotels listed", "effective hotels", "cities per list"], body)
    if ranker := result["ranker"]:
        body = (
            [str(number), f"{row['predicted']:.5f}", f"{row['observed']:.5f} ±{row['interval']:.5f}"]
            for number, row in enumerate(ranker["calibration"], start=1)
        )
        yield _table("The ranker's booking rates", ["decile of score", "predicted", "observed"], body)
        yield Text(
            f"The ranker ({ranker['stage']}) drew {ranker['candidates_per_member']:.0f} candidates per member, "
            f"with a recall of {ranker['candidates_recall']:.4f}."
        )
    if result["searches"]:
        yield from _searches(result["searches"]["accuracy"])
    yield from (Text(f"Skipped {name}: no {missing}.") for name, missing in result["skipped"].items())
    yield from map(Text, result["notes"])


def _by_group(accuracy: list[dict[str, Any]], kind: str) -> Iterator[Table]:
    rows = [row for row in accuracy if row["hotels"] == "all" and row["group"].startswith(kind)]
    header = list(dict.fromkeys(f"{row['group'].removeprefix(kind).strip()} ({row['members']:,})" for row in rows))
    if len(header) < 2:
        return
    by_model = {row["model"]: [other for other in rows if other["model"] == row["model"]] for row in rows}
    body = ([name, *(f"{row['ndcg@10']:.4f}" for row in own)] for name, own in by_model.items())
    yield _table(f"NDCG@10 by {kind} (members)", ["model", *header], body)
    if kind == "bookings":
        body = (
            [f"{name} - {twin}", *(_gain(row["against"][twin]) for row in by_model[name])]
            for name, twin in TWINS.items()
            if name in by_model
        )
        yield _table("The thesis's models against their plainer twins, by bookings", ["models", *header], body)


def _searches(accuracy: list[dict[str, Any]]) -> Iterator[RenderableType]:
    for group, title in SEARCH_TITLES.items():
        rows = [row for row in accuracy if row["group"] == group]
        body = ([row["method"], *(_with_gain(row, metric) for metric in row["gains"])] for row in rows)
        yield _table(f"{title} ({rows[0]['bookings']:,})", ["method", *rows[0]["gains"]], body)
    yield Text(
        f"The hit rate and MRR judge the {RESULTS} hotels suggested just before a booking. A success is a booking "
        f"whose hotel was suggested after any search of the {searches.SUCCESS_DAYS} days before. "
        f"Gains are on {searches.BASELINE}."
    )


def _with_gain(row: dict[str, Any], metric: str) -> str:
    gain = row["gains"][metric]
    return f"{row[metric]:.4f}" + (f" ({_gain(gain)})" if gain["interval"] else "")


def _against(row: dict[str, Any]) -> str:
    other = list(row["against"])[-1]
    return "" if row["model"] == BASELINE else f"{_gain(row['against'][other])} on {other}"


def _gain(gain: dict[str, Any]) -> str:
    return f"{gain['gain']:+.4f}" + ("" if gain["interval"] is None else f" ±{gain['interval']:.4f}")


def _table(title: str, header: list[str], rows: Iterable[list[str]]) -> Table:
    table = Table(*header, title=title, title_justify="left", box=box.SIMPLE_HEAD, min_width=len(title))
    for row in rows:
        table.add_row(*row)
    return table
