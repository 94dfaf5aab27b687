"""Two inner loops beside ``implicit``'s, on one thread each: ``python -m benchmarks.kernels WAREHOUSE``."""

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from implicit.cpu.bpr import BayesianPersonalizedRanking
from threadpoolctl import threadpool_limits

from benchmarks.tables import print_table
from nextstay.methods.models.bpr import BPR
from nextstay.methods.models.data import Floats, Ints, Members
from nextstay.methods.models.pairwise import UNIFORM, train_pairwise
from nextstay.methods.ranking.candidates import draw
from nextstay.methods.ranking.examples import Window, has_booked, label_window
from nextstay.methods.ranking.lists import blocks
from nextstay.methods.ranking.metrics import accuracy
from nextstay.scoring.arrays import sample_members
from nextstay.scoring.context.load import load_context
from nextstay.settings import Settings
from nextstay.settings.models import BprSettings
from nextstay.warehouse.store import Warehouse

FACTORS = Settings().models.bpr.factors
# Learning rate, penalty and epochs. The first of each is its default, which for ours is that on small data.
PEER_SETTINGS = [(0.01, 0.01, 100), *product([0.1, 0.3], [0.01, 0.003], [15, 50])]
OWN_SETTINGS = [(0.3, 0.05, 30), *product([0.5], [0.01, 0.003], [5, 10, 15, 20, 30, 60])]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def ndcg(window: Window, rows: Ints, scores: Floats) -> float:
    later = window.later.take(rows)
    best = np.argsort(-scores, axis=1)[:, :10]
    member, position = np.indices(best.shape).reshape(2, -1)
    is_hit = has_booked(later, member, best.ravel())
    return float(accuracy(member[is_hit], position[is_hit] + 1, later.matrix.getnnz(axis=1), 10)["ndcg"].mean())


def top_ten(model: BPR, members: Members) -> None:
    everywhere = np.ones(members.hotel_count, bool)
    for rows in blocks(members, np.zeros(len(members), np.int64)):
        draw(members.take(rows), [model], [10], everywhere, repeats=0)


def main(root: str) -> None:
    warehouse = Warehouse(root)
    run = warehouse.published_runs()[-1]
    context = load_context(warehouse.tables(run), Settings(), run.as_of)
    window = label_window(sample_members(warehouse.tables(run), 150_000), context, context.day - context.horizon_days)
    members, rows = window.known, window.bookers[window.known.counts[window.bookers] > 0][:4000]
    top_ten(BPR.fit(members.take(rows), window.context, Settings()), members.take(rows))  # Loads the compiled code.

    theirs, ours = {}, {}
    for rate, penalty, epochs in PEER_SETTINGS:
        peer = BayesianPersonalizedRanking(FACTORS, rate, penalty, iterations=epochs, num_threads=1, random_state=0)
        _, seconds = timed(partial(peer.fit, members.matrix, show_progress=False))
        theirs[rate, penalty, epochs] = seconds, ndcg(window, rows, peer.user_factors[rows] @ peer.item_factors.T)
    offset = np.zeros((members.hotel_count, FACTORS), np.float32)
    for rate, penalty, epochs in OWN_SETTINGS:
        config = BprSettings(learning_rate=rate, regularisation=penalty, epochs=epochs)
        trained, seconds = timed(partial(train_pairwise, members, config, UNIFORM, offset, 0))
        ours[rate, penalty, epochs] = (
            seconds,
            ndcg(window, rows, trained.members[rows] @ trained.hotels.T + trained.bias),
        )

    def lead(seconds: float, quality: float) -> str:
        as_good = [own_seconds for own_seconds, own_quality in ours.values() if own_quality >= quality]
        return f"{seconds / min(as_good):.1f}" if as_good else "not reached"

    cells = (
        [
            name,
            *map(str, settings),
            f"{seconds:.2f}",
            f"{quality:.4f}",
            lead(seconds, quality) if runs is theirs else "",
        ]
        for name, runs in {"implicit": theirs, "nextstay": ours}.items()
        for settings, (seconds, quality) in runs.items()
    )
    header = ["", "rate", "penalty", "epochs", "seconds", "NDCG@10", "times our quickest that is as good"]
    print_table(f"BPR on {len(members.hotel):,} stays, {FACTORS} factors", header, cells)

    model = BPR.fit(members, window.context, Settings())
    work = {
        "implicit": partial(peer.recommend, np.arange(len(members)), members.matrix),
        "nextstay, with fold-in": partial(top_ten, model, members),
    }
    cells = ([name, f"{len(members) / timed(each)[1]:,.0f}"] for name, each in work.items())
    print_table("Exact top 10 new hotels from factors", ["", "members a second"], cells)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1])
