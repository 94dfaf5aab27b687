"""How good the lists are: against a baseline, over time, and with local models against global ones."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

from nextstay.analysts.report.charts import Chart, Point, chart
from nextstay.analysts.report.names import LISTS, model_name
from nextstay.analysts.report.rows import Rows

BASELINES = ("trend", "own_history", "recent_popular")  # The first that the ranker has. Every ranker has the last.
MODELS_IN_TREND = 3


@dataclass(frozen=True)
class Ranking:
    """The ranker's validation."""

    trained_as_of: date
    ndcg: float
    sources: list[tuple[str, float]]  # Best first.
    baseline: str
    baseline_ndcg: float

    @property
    def headline(self) -> str:
        baseline = "the hotels popular lately" if self.baseline == BASELINES[-1] else model_name(self.baseline).lower()
        if not self.baseline_ndcg:
            return f"No booking was found by {baseline}, so there is no baseline"
        percent = round(100 * (self.ndcg / self.baseline_ndcg - 1))
        if not percent:
            return f"As good as {baseline}"
        return f"{abs(percent)}% {'better' if percent > 0 else 'worse'} than {baseline}"


@dataclass(frozen=True)
class LocalModels:
    countries: list[dict[str, Any]]  # The rows of sql/report/local_models.sql.
    gain: float | None  # Over the global models, with each country weighed by its members.


def ranking(rows: Rows) -> Ranking | None:
    for ranker in rows.of("SELECT trained_as_of, summary FROM ranker"):
        if "ndcg" in (summary := json.loads(ranker["summary"])):
            scores = summary["source_ndcg"]
            baseline = next(name for name in BASELINES if name in scores)
            sources = sorted(scores.items(), key=lambda source: -source[1])
            return Ranking(ranker["trained_as_of"], summary["ndcg"], sources, baseline, scores[baseline])
    return None


def outcome_trend(rows: Rows) -> Chart | None:
    """For each earlier night, the share of booked hotels that its lists had in their first ten."""
    series: dict[str, list[Point]] = {name: [] for name in LISTS.values()}
    for row in rows.of("FROM list_outcomes WHERE recall_at_10 IS NOT NULL"):
        series[LISTS[row["list_name"]]].append(Point(row["run_as_of"], 100 * row["recall_at_10"], row["is_final"]))
    return chart(series)


def model_trend(rows: Rows) -> Chart | None:
    """The baseline and today's best models at each evaluation, once there have been two."""
    scores = rows.of("report/model_trend", needs="model_accuracy")
    if len({row["evaluated_on"] for row in scores}) < 2:
        return None
    latest = [row["model"] for row in scores if row["evaluated_on"] == scores[0]["evaluated_on"]]
    baseline = [name for name in BASELINES if name in latest][:1]
    shown = [name for name in latest if name not in baseline][:MODELS_IN_TREND] + baseline
    series = {
        model_name(name): [Point(row["evaluated_on"], row["ndcg"]) for row in scores if row["model"] == name]
        for name in shown
    }
    return chart(series, has_zero=False)  # The best models lie close together.


def local_models(rows: Rows) -> LocalModels | None:
    if not (countries := rows.of("report/local_models", needs="model_accuracy")):
        return None
    local, everyone = (sum(row[f"{scope}_ndcg"] * row["members"] for row in countries) for scope in ("local", "global"))
    return LocalModels(countries, local / everyone - 1 if everyone else None)
