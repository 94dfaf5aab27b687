"""Accuracy on real data, beside tuned peers: ``python -m benchmarks.accuracy DATA_FOLDER``. Prints Markdown.

With ``--simulated``, the folder is an input of ``nextstay simulate``, which shows how the defaults hold up at its size.
"""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.peers import PEERS, Task
from benchmarks.speed import AS_OF
from benchmarks.tables import print_table
from nextstay.backtest import measures
from nextstay.backtest.split import MAX_MEMBERS, Split, run_split
from nextstay.methods.models.data import Floats, Ints, Members
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.ranking.examples import has_booked, label_window, make_examples, plan_windows, pool, train_window
from nextstay.methods.ranking.features import FALLBACK, feature_families
from nextstay.methods.ranking.learning import learn_ranker
from nextstay.methods.ranking.level import find_level
from nextstay.methods.ranking.lists import Recommender, Routing
from nextstay.methods.ranking.metrics import accuracy, interval
from nextstay.methods.ranking.ranker import Ranker
from nextstay.scoring.arrays import sample_members
from nextstay.scoring.stored_models import load_levelled_method, load_local_models, load_used_models
from nextstay.settings import Settings
from nextstay.steps.ranker import usable_sources

SETS = {
    "booking-site": (date(2022, 8, 23), 90),
    "foursquare-us": (date(2013, 2, 1), 90),
    "gowalla-nyc": (date(2010, 8, 24), 60),
    "tripadvisor": (date(2008, 7, 15), 182),
    "expedia": (date(2014, 7, 3), 182),
}
EARLIER_NIGHTS = (1, 1.25, 1.5, 1.75, 2, 2.25, 2.5)  # In horizons before the as-of date.
# The peers score densely and try many settings, so on a larger input they are tuned and tested on samples.
MAX_TUNING_MEMBERS, MAX_TESTED_MEMBERS = 150_000, 5000

Figures = dict[str, Floats]  # "recall", "ndcg" and "new" (NDCG on new hotels), one value per tested member.


def top_ten(scores: Floats, truth: csr_matrix) -> dict[str, Floats]:
    """The accuracy of a peer's dense scores. Of equal scores, the lower hotel is first."""
    scores, members, best = scores.copy(), np.arange(len(scores)), []
    for _ in range(10):
        best.append(scores.argmax(axis=1))
        scores[members, best[-1]] = -np.inf
    member, position = truth[members[:, None], np.column_stack(best)].nonzero()
    return accuracy(member, position + 1, truth.getnnz(axis=1), 10)


def tuned_peers(split: Split, members: Members, rows: Ints, truth: csr_matrix) -> dict[str, Figures]:
    """Each peer's settings are chosen on the horizon before the as-of date, or on half the history if that is shorter.

    The two that rest on popularity enter a second time, with the half-life that was best in the last four weeks.
    """
    sample, context = members.take(np.arange(min(len(members), MAX_TUNING_MEMBERS))), split.context

    def chosen_on(days: int, names: Iterable[str]) -> dict[str, tuple[Any, ...]]:
        earlier = label_window(sample, replace(context, horizon_days=days), context.day - days)
        trial = Task(earlier.known, earlier.context.day, earlier.bookers[earlier.known.counts[earlier.bookers] > 0])
        booked = earlier.later.matrix[trial.rows]

        def best(peer: Callable[..., Floats], choices: list[tuple[Any, ...]]) -> tuple[Any, ...]:
            return max(choices, key=lambda choice: top_ten(peer(trial, *choice), booked)["ndcg"].mean())

        return {name: best(*PEERS[name]) for name in names} if len(trial.rows) else {}

    chosen = {
        "": chosen_on(min(context.horizon_days, int(context.day - sample.booked_day.min()) // 2), PEERS),
        ", tuned lately": chosen_on(28, ["recent popular", "own history, then popular"]),
    }
    test, past, figures = Task(members, context.day, rows), members.matrix[rows].sign(), {}
    for when, choices in chosen.items():
        for name, choice in choices.items():
            scores = PEERS[name][0](test, *choice)
            new = top_ten(np.where(past.toarray(), -np.inf, scores), truth > past)
            figures[name + when] = top_ten(scores, truth) | {"new": new["ndcg"]}
    return figures


def without_each_context(split: Split, members: Members, sources: list[str]) -> Iterable[tuple[str, Ranker]]:
    """Rankers retrained with one kind of context blanked out and its sources gone."""
    settings = split.settings
    plan = plan_windows(members, split.context, settings)
    trials = [train_window(label_window(members, split.context, day), count, sources, settings) for day, count in plan]
    families = feature_families(sources)
    varies = np.ptp(make_examples(trials[0], sources, settings).features, axis=0) > 0
    for family in sorted(
        {kind for kind, is_used in zip(families.values(), varies, strict=True) if is_used} - {"member"}
    ):
        kept = [name for name in sources if name == FALLBACK or families[name] != family]
        examples = pool([make_examples(trial, kept, settings) for trial in trials])
        is_kept = np.array([kind != family for kind in feature_families(kept).values()])
        yield family, learn_ranker(replace(examples, features=examples.features * is_kept), kept, settings)


def level(members: Members, context: ModelContext, day: int, settings: Settings) -> float:
    """Bookings observed in the lists of a night on ``day``, over those predicted. Every member is in one cluster."""
    settings = settings.model_copy(update={"clusters": settings.clusters.model_copy(update={"count": 1})})
    then, sources = context.before(day), usable_sources(settings, context.before(day))
    plan = plan_windows(members, then, settings)
    if not plan:
        return np.nan
    trials = (train_window(label_window(members, then, first), count, sources, settings) for first, count in plan)
    ranker = learn_ranker(pool([make_examples(trial, sources, settings) for trial in trials]), sources, settings)
    night = train_window(label_window(members, context, day), 1, sources, settings)
    recommender = Recommender(then, ranker, night.local.__getitem__, settings.ranker.candidates_per_source)
    if not ranker.hits_per_demand:
        return np.nan  # Untrained, and the night says that its scores are not calibrated.
    recommender = replace(recommender, method=find_level(recommender, night.window.known).applied_to(ranker))
    rows = np.arange(min(len(night.window.known), MAX_MEMBERS))
    lists = recommender.lists(night.window.known.take(rows), then.hotels.is_open(day), 10)
    is_hit = has_booked(night.window.later.take(rows), lists.member, lists.hotel)
    return float(is_hit[lists.rank <= 10].sum() / lists.score[lists.rank <= 10].sum())


def print_without_stays(split: Split, members: Members, tonight: Recommender) -> None:
    """Every peer gives such a member the popular hotels. Of its half-lives, the best on the test itself is shown."""
    rows = np.flatnonzero(split.bookers.members.counts == 0)
    if not len(rows):
        return
    tested, truth, day = split.bookers.members.take(rows), split.bookers.truth[rows], split.context.day
    lists = tonight.lists(tested, split.context.hotels.is_open(day), 10)
    ours = measures.per_member(lists, tested, truth)["all"]["ndcg@10"]
    peer, choices = PEERS["recent popular"]
    popular = max((top_ten(peer(Task(members, day, rows), *each), truth)["ndcg"] for each in choices), key=np.mean)
    cells = [f"{len(rows):,}", f"{ours.mean():.4f}", f"{popular.mean():.4f}", _gain(ours - popular)]
    print_table("NDCG@10 of members with no stays", ["Members", "ranker", "recent popular", "Gain"], [cells])


def print_levels(split: Split, members: Members, tonight: Recommender, earlier: Iterable[float]) -> None:
    """For the split's own night, and for earlier ones whose horizons end by it."""
    context, everyone = split.context, split.everyone
    lists = tonight.lists(everyone.members, context.hotels.is_open(context.day), 10)
    levels = {0: measures.hits(lists, everyone.truth)[lists.rank <= 10].sum() / lists.score[lists.rank <= 10].sum()}
    for days in (int(horizons * context.horizon_days) for horizons in earlier):
        levels[days] = level(members, context, context.day - days, split.settings)
    row = [f"{each:.2f}" for each in (*levels.values(), np.nanmedian(list(levels.values())))]
    print_table("Observed over predicted, by days before the as-of date", [*map(str, levels), "Median"], [row])


def measure(name: str, split: Split, details: bool) -> list[float]:
    """Prints one set's tables. Returns the ratios to the best peer, on all hotels and on new ones."""
    has_history = np.flatnonzero(split.bookers.members.counts)[:MAX_TESTED_MEMBERS]
    tested, truth = split.bookers.members.take(has_history), split.bookers.truth[has_history]
    local_models = cache(partial(load_local_models, split.tables, split.models))
    ranker = load_levelled_method(split.tables)
    assert isinstance(ranker, Ranker)
    used_models = cache(partial(load_used_models, split.tables, ranker.sources))

    def ours(method: Ranker | Routing) -> Figures:
        models = used_models if isinstance(method, Ranker) else local_models
        recommender = Recommender(split.context, method, models, split.settings.ranker.candidates_per_source)
        lists = recommender.lists(tested, split.context.hotels.is_open(split.context.day), 10)
        views = measures.per_member(lists, tested, truth)
        return {"recall": views["all"]["recall@10"], "ndcg": views["all"]["ndcg@10"], "new": views["new"]["ndcg@10"]}

    members = sample_members(split.tables, split.tables.rows("members"))
    with threadpool_limits(1, "blas"):
        peers = tuned_peers(split, members, np.searchsorted(members.key, tested.key), truth)
    models = {model: ours(Routing.of_one(model)) for model in split.models}
    ranked = ours(ranker)
    routed = {"thesis's routing": ours(Routing.of_thesis(split.context))} if split.models else {}
    rows = {"**ranker**": ranked} | routed | peers | models
    cells = (
        [row, *(f"{np.nanmean(figures[key]):.4f}" for key in ("recall", "ndcg", "new"))]
        for row, figures in rows.items()
    )
    print_table(f"{name}: {len(tested):,} members", ["", "Recall@10", "NDCG@10", "NDCG@10, new hotels"], cells)

    ratios = []
    for key in ("ndcg", "new"):
        best = max(peers, key=lambda peer: np.nanmean(peers[peer][key]))
        ratios.append(float(np.nanmean(ranked[key]) / np.nanmean(peers[best][key])))
        print(f"{key}: {ratios[-1]:.3f} times {best}, {_gain(ranked[key] - peers[best][key])}\n")

    tonight = Recommender(split.context, ranker, used_models, split.settings.ranker.candidates_per_source)
    print_without_stays(split, members, tonight)
    print_levels(split, members, tonight, EARLIER_NIGHTS if split.models else ())
    if not details:
        return ratios

    blanked = ((family, ours(other)) for family, other in without_each_context(split, members, ranker.sources))
    cells = ([family, *(_gain(ranked[key] - figures[key]) for key in ("ndcg", "new"))] for family, figures in blanked)
    print_table("What each kind of context adds", ["", "NDCG@10", "NDCG@10, new hotels"], cells)
    return ratios


def _gain(differences: Floats) -> str:
    return "{:+.4f} ±{:.4f}".format(*interval(differences))


def main(
    data: Path,
    simulated: bool = False,
    context: Annotated[bool, typer.Option(help="Also retrain the ranker without each kind of context.")] = False,
) -> None:
    sets, ratios = {"": (AS_OF - timedelta(90), 90)} if simulated else SETS, []
    for name, (as_of, horizon_days) in sets.items():
        with tempfile.TemporaryDirectory() as folder:
            settings = Settings(horizon_days=horizon_days)
            split = run_split(Path(folder), data / name, as_of, settings, "time", every_model=not simulated)
            ratios.append(measure(name or "Simulated", split, context))
    print("Geometric means: all hotels {:.3f}, new hotels {:.3f}".format(*np.exp(np.log(ratios).mean(axis=0))))


if __name__ == "__main__":
    typer.run(main)
