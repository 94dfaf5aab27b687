"""Random draws and Arrow columns, for whole arrays at a time."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from nextstay.geo import EARTH_RADIUS_KM
from nextstay.methods.models.data import Bools, Floats, Ints, starts_of

DAY = 86_400  # Seconds. Days and seconds count from 1970-01-01.


class Choices:
    """Weighted draws of an item from a group, for many groups at once."""

    def __init__(self, group: Ints, weight: Floats, item: Ints, group_count: int) -> None:
        order = np.argsort(group, kind="stable")
        totals = np.bincount(group, weight, group_count)
        self.item = item[order]
        self.starts = starts_of(np.bincount(group, minlength=group_count))
        self.cumulative = np.concatenate([[0], np.cumsum((weight / totals[group])[order])])

    @classmethod
    def of_rows(cls, weights: Floats) -> Self:
        """Each row is a group, and its columns are the items."""
        row, column = np.indices(weights.shape, np.int32)
        return cls(row.ravel(), weights.ravel(), column.ravel(), len(weights))

    def has(self, group: Ints) -> Bools:
        return self.starts[group + 1] > self.starts[group]

    def draw(self, rng: Generator, group: Ints) -> Ints:
        """One item from each of these groups, none of which is empty."""
        first, end = self.starts[group], self.starts[group + 1]
        drawn = np.searchsorted(self.cumulative, self.cumulative[first] + rng.random(group.shape), "right") - 1
        return self.item[np.clip(drawn, first, end - 1)]


def weighted(rng: Generator, weights: Any, count: int) -> Ints:
    return rng.choice(len(weights), count, p=np.divide(weights, np.sum(weights)))


def chance(rng: Generator, probability: Any, count: int) -> Bools:
    return rng.random(count) < probability


def best_of(rng: Generator, options: Ints, utility: Floats) -> Ints:
    """One of each row's options, by a logit choice."""
    return options[np.arange(len(options)), np.argmax(utility + rng.gumbel(size=utility.shape), axis=1)]


def first_of_each(*keys: Ints) -> Ints:
    """The first row with each combination of these non-negative keys, in their original order."""
    combined = np.ravel_multi_index(keys, [int(key.max(initial=0)) + 1 for key in keys])
    return np.sort(np.unique(combined, return_index=True)[1])


def scatter(rng: Generator, latitude: Floats, longitude: Floats, mean_km: Any) -> tuple[Floats, Floats]:
    """Points around these, thinning out with distance."""
    degrees = np.degrees(rng.gamma(2, 0.5, len(latitude)) * mean_km / EARTH_RADIUS_KM)
    bearing = rng.uniform(0, 2 * np.pi, len(latitude))
    east = longitude + degrees * np.sin(bearing) / np.cos(np.radians(latitude))
    return (latitude + degrees * np.cos(bearing)).round(5), ((east + 180) % 360 - 180).round(5)


def weekday_of(days: Ints) -> Ints:
    """0 for Monday."""
    return (days + 3) % 7


def words(choices: Sequence[str | None], index: Any) -> pa.Array:
    return pa.array(choices, pa.string()).take(index)


def joined(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def ids(prefix: str, numbers: Ints, width: int) -> pa.Array:
    """Returns ids such as M00000001. The numbers count from 0, and the ids from 1."""
    return joined(prefix, pc.utf8_lpad(pa.array(numbers + 1).cast(pa.string()), width, "0"))


def only(is_given: Bools, values: Any) -> pa.Array:
    """The values, null where they are not given."""
    return pc.if_else(is_given, values, None)


def dates(days: Ints) -> pa.Array:
    return pa.array(days.astype(np.int32), pa.date32())


def times(seconds: Ints) -> pa.Array:
    return pa.array(seconds.astype(np.int64), pa.timestamp("s"))
