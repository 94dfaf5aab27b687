"""A replay's result for people: tables for the terminal, and a page of plots that needs nothing else."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text
from scipy.special import chdtri

from nextstay.backtest.replay import BASELINE
from nextstay.methods.drift.prequential import DEPTH, SIGNIFICANCE
from nextstay.pages import render_page

MEASURES = (f"recall@{DEPTH}", f"dcg@{DEPTH}", "mrr")
# Each adaptive model, and what it is plotted with.
FAMILIES = {
    "dolores": ("dolores_g", "lores", "knn_window", "knn", "knn_static"),
    "adaimf": ("imf_adadelta", "imf", "imf_positive", "mf_static"),
    "coawilda": ("colda", "imf", "mf_static"),
}
WIDTH, HEIGHT = 440, 190


@dataclass(frozen=True)
class Plot:
    title: str
    lines: dict[str, str]  # Name -> SVG points.
    ticks: list[tuple[float, str]]  # Height and label.


def tables(result: dict[str, Any]) -> dict[str, list[list[str]]]:
    """By title, with the header first."""
    models = [[name, *(f"{row[measure]:.4f}" for measure in MEASURES)] for name, row in result["models"].items()]
    tests = [
        [
            *(test[name] for name in ("model", "twin", "verdict")),
            f"{test['p_value']:.2g}",
            *(f"{test[name]:.0%}" for name in ("windows_better", "windows_worse")),
        ]
        for test in result["tests"]
    ]
    found = {
        "Accuracy": [["model", *MEASURES], *models],
        f"McNemar's test of recall@{DEPTH}": [
            ["model", "against", "is", "p", "windows better", "windows worse"],
            *tests,
        ],
    }
    if result["topics"] and (drifts := result["topics"]["drifts"]):
        columns = ["began_on", "detected_on", "rising_words", "falling_words"]
        rows = [[str(drift[name]) for name in columns] for drift in drifts]
        found["Topic drifts"] = [[name.replace("_", " ") for name in columns], *rows]
    return found


def notes(result: dict[str, Any]) -> list[str]:
    kind = "bookings" if result["repeats"] else "first bookings of a hotel"
    lines = [
        f"{result['bookings']:,} stays were replayed. Tested: the later half's {result['tested']:,} {kind} by members "
        f"who had booked before. A window holds {result['window']:,} of them."
    ]
    lines += [f"Skipped {name}: no {missing}." for name, missing in result["skipped"].items()]
    if topics := result["topics"]:
        perplexity = "".join(f" Perplexity of {name}: {value:,.1f}." for name, value in topics["perplexity"].items())
        lines.append(f"{len(topics['drifts'])} topic drift(s) in {topics['texts']:,} texts.{perplexity}")
    return lines


def for_terminal(result: dict[str, Any]) -> list[Table | Text]:
    parts: list[Table | Text] = []
    for title, (header, *rows) in tables(result).items():
        table = Table(*header, title=title, title_justify="left", box=None)
        for row in rows:
            table.add_row(*map(Text, row))
        parts += [table, Text()]
    return [*parts, *map(Text, notes(result))]


def as_page(result: dict[str, Any]) -> str:
    plots = {}
    bar = float(np.sqrt(chdtri(1, SIGNIFICANCE)))
    for model in filter(result["models"].get, FAMILIES):
        names = [model, *FAMILIES[model], BASELINE]
        plots[model] = [
            _plot(measure, {name: result["models"][name]["over_time"][measure] for name in names})
            for measure in MEASURES
        ]
        tests = {test["twin"]: np.array(test["over_time"]) for test in result["tests"] if test["model"] == model}
        roots = {twin: np.sign(values) * np.sqrt(abs(values)) for twin, values in tests.items()}
        title = f"McNemar's z against each: above {bar:.1f}, {model} is better; below −{bar:.1f}, worse"
        plots[model].append(_plot(title, roots, [-bar, bar]))
    values = {"notes": notes(result), "tables": tables(result), "plots": plots, "dates": result["dates"]}
    return render_page("backtest/replay.html", **values, width=WIDTH, height=HEIGHT)


def _plot(title: str, series: dict[str, Any], marks: list[float] | None = None) -> Plot:
    values = np.concatenate([*series.values(), marks or [0]])
    low, high = values.min(), max(values.max(), values.min() + 1e-3)

    def height(value: float) -> float:
        return round(HEIGHT * (high - value) / (high - low), 1)

    lines = {
        name: " ".join(f"{x:.1f},{height(y)}" for x, y in zip(np.linspace(0, WIDTH, len(ys)), ys, strict=True))
        for name, ys in series.items()
    }
    ticks = np.linspace(low, high, 5) if marks is None else {low, *marks, high}
    return Plot(
        title, lines, [(height(tick), f"{tick:.3f}" if marks is None else f"{tick:.1f}") for tick in sorted(ticks)]
    )
