"""What a backtest measures of one method's lists."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import UNKNOWN, Bools, Floats, Hotels, Ints, Members
from nextstay.methods.ranking.lists import Lists
from nextstay.methods.ranking.metrics import accuracy, interval

CUTOFFS = (5, 10)
DEPTH = max(CUTOFFS)


@dataclass(frozen=True)
class Decile:
    rows: int
    predicted: float
    observed: float
    interval: float  # Half the width of the 95% interval of observed - predicted, with members as the units.


def hits(lists: Lists, truth: csr_matrix) -> Bools:
    booked = truth.tocoo()
    width = np.int64(truth.shape[1])
    return np.isin(lists.member * width + lists.hotel, booked.row * width + booked.col)


def per_member(lists: Lists, members: Members, truth: csr_matrix) -> dict[str, dict[str, Floats]]:
    """Hotels ("all", "repeat" or "new") -> metric -> one value per member.

    New hotels are judged on the list of new hotels, and repeats by their places in the main list.
    """
    is_hit, is_new = hits(lists, truth), lists.new_rank > 0
    booked, repeated = truth.getnnz(axis=1), csr_matrix(truth.multiply(members.matrix)).getnnz(axis=1)
    views = {
        "all": (is_hit, lists.rank, booked),
        "repeat": (is_hit & ~is_new, lists.rank, repeated),
        "new": (is_hit & is_new, lists.new_rank, booked - repeated),
    }
    return {
        hotels: {
            f"{metric}@{at}": values
            for at in CUTOFFS
            for metric, values in accuracy(lists.member[is_counted], rank[is_counted], wanted, at).items()
        }
        for hotels, (is_counted, rank, wanted) in views.items()
    }


def gain(values: Floats, other: Floats | float) -> dict[str, float | None]:
    """The mean of the paired differences, and half its 95% interval if there is one."""
    mean, margin = interval(values - other)
    return {"gain": mean, "interval": None if np.isnan(margin) else margin}


def coverage(lists: Lists, is_open: Bools) -> float:
    """The share of open hotels that are on someone's list."""
    return len(np.unique(lists.hotel[lists.rank <= DEPTH])) / int(is_open.sum())


def diversity(lists: Lists, hotels: Hotels) -> dict[str, float | None]:
    """How many equally listed hotels would be as varied (inverse Simpson), and the cities on an average list."""
    listed = lists.rank <= DEPTH
    member, hotel = lists.member[listed].astype(np.int64), lists.hotel[listed]
    shares = np.bincount(hotel) / len(hotel)
    in_city = hotels.city[hotel] != UNKNOWN
    cities = len(np.unique(member[in_city] * len(hotels) + hotels.city[hotel][in_city])) / len(np.unique(member))
    return {"effective_hotels": float(1 / (shares @ shares)), "cities_per_list": cities or None}


def calibration(member: Ints, score: Floats, is_hit: Bools) -> list[Decile]:
    deciles = []
    for rows in np.array_split(np.argsort(score, kind="stable"), 10):
        if len(rows):
            surprise = np.bincount(member[rows], is_hit[rows] - score[rows])
            margin = 1.96 * np.sqrt(max(surprise @ surprise, score[rows].sum())) / len(rows)
            deciles.append(Decile(len(rows), float(score[rows].mean()), float(is_hit[rows].mean()), float(margin)))
    return deciles
