"""Local models against the models of everyone. A cluster uses its own model only where that has done better."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Bools, Floats, Ints


@dataclass(frozen=True)
class CountryAccuracy(Stored):
    """Each source's NDCG@10 on its own, summed over the members of each country who booked in a label window."""

    country: Ints  # As in ``Members``.
    members: Ints
    has_cluster: Bools  # Otherwise the local models were those of everyone.
    local: Floats  # Countries × sources.
    everyone: Floats  # Countries × sources.

    @classmethod
    def of_members(cls, country: Ints, has_cluster: Bools, local: Floats, everyone: Floats) -> Self:
        """Every argument has a row per member."""
        return cls.total([cls(country, np.ones(len(country), np.int64), has_cluster, local, everyone)])

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        countries, row = np.unique(np.concatenate([part.country for part in parts]), return_inverse=True)

        def summed(name: str) -> np.ndarray:
            values = np.concatenate([getattr(part, name) for part in parts])
            sums = np.zeros((len(countries), *values.shape[1:]), values.dtype)
            np.add.at(sums, row, values)
            return sums

        return cls(countries, *map(summed, ("members", "has_cluster", "local", "everyone")))

    def of_sources(self, positions: Sequence[int]) -> Self:
        columns = list(positions)
        return type(self)(
            self.country, self.members, self.has_cluster, self.local[:, columns], self.everyone[:, columns]
        )

    def global_sources(self, countries: Ints, sources: Sequence[str]) -> list[str]:
        """Returns the sources for which a cluster of these countries should use the model of everyone."""
        if not len(self.country):
            return list(sources)
        gain = (self.local - self.everyone)[np.isin(self.country, countries)].sum(axis=0)
        return [name for name, own in zip(sources, gain, strict=True) if own <= 0]


NOT_MEASURED = CountryAccuracy(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, bool), *np.zeros((2, 0, 0)))
