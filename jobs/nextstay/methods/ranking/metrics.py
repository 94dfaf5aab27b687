"""Accuracy per member, from the ranks at which their lists held a hotel that they went on to book."""

import numpy as np

from nextstay.methods.models.data import Floats, Ints


def accuracy(member: Ints, rank: Ints, hotels_booked: Ints, at: int) -> dict[str, Floats]:
    """``member`` and ``rank`` (from 1) have one item per hit. A member who booked nothing gets NaN."""
    member, rank = member[rank <= at], rank[rank <= at]
    hits = np.bincount(member, minlength=len(hotels_booked))
    gain = np.bincount(member, 1 / np.log2(rank + 1), len(hotels_booked))
    ideal = np.concatenate([[np.nan], np.cumsum(1 / np.log2(np.arange(at) + 2))])[np.minimum(hotels_booked, at)]
    reciprocal_rank = np.zeros(len(hotels_booked))
    np.maximum.at(reciprocal_rank, member, 1 / rank)
    counts = np.where(hotels_booked > 0, 1, np.nan)
    return {
        "recall": counts * hits / np.maximum(hotels_booked, 1),
        "ndcg": gain / ideal,
        "precision": counts * hits / at,
        "mrr": counts * reciprocal_rank,
    }


def interval(values: Floats) -> tuple[float, float]:
    """The mean, and half the width of its 95% interval. For a paired interval, pass differences per member."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return float(values.mean()) if len(values) else np.nan, np.nan
    return float(values.mean()), float(1.96 * values.std(ddof=1) / np.sqrt(len(values)))


def demand(hotels_booked: Ints) -> Floats:
    """Per member. Hits in a list of ten grow about as the square root of the number of hotels that a member books."""
    return np.sqrt(hotels_booked)
