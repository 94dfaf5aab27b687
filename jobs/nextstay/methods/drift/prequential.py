"""The measures of a stream, from the rank that each tested booking's hotel had (equations 7.5 to 7.7)."""

import numpy as np
from scipy.special import chdtrc

from nextstay.methods.models.data import Bools, Floats, Ints
from nextstay.methods.models.streaming.stream import UNRANKED

DEPTH = 10
SIGNIFICANCE = 0.01


def gains(ranks: Ints) -> dict[str, Floats]:
    """What each booking adds to each measure."""
    is_listed = ranks <= DEPTH
    return {
        f"recall@{DEPTH}": is_listed.astype(float),
        f"dcg@{DEPTH}": is_listed / np.log2(ranks + 1.0),
        "mrr": (ranks != UNRANKED) / ranks,
    }


def window_sums(values: Floats | Bools, width: int) -> Floats:
    totals = np.concatenate([[0], np.cumsum(values)])
    return totals[width:] - totals[:-width]


def mcnemar(hits: Bools, other_hits: Bools, width: int) -> tuple[Floats, Floats]:
    """The signed statistic and its p-value in each sliding window. Only bookings that one of the two hit count."""
    wins, losses = window_sums(hits & ~other_hits, width), window_sums(other_hits & ~hits, width)
    statistic = (wins - losses) ** 2 / np.maximum(wins + losses, 1)
    return np.sign(wins - losses) * statistic, chdtrc(1, statistic)


def compare(ranks: Ints, other_ranks: Ints, width: int) -> dict[str, float | str]:
    hits, other_hits = ranks <= DEPTH, other_ranks <= DEPTH
    (statistic,), (p_value,) = mcnemar(hits, other_hits, len(hits))
    statistics, p_values = mcnemar(hits, other_hits, width)
    verdicts = np.sign(statistics) * (p_values < SIGNIFICANCE)
    return {
        "verdict": "no clear difference" if p_value >= SIGNIFICANCE else "better" if statistic > 0 else "worse",
        "statistic": float(statistic),
        "p_value": float(p_value),
        "windows_better": float(np.mean(verdicts > 0)),
        "windows_worse": float(np.mean(verdicts < 0)),
    }
