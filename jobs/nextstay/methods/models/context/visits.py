"""The region grid, and the regions that outside visitors checked in to."""

from dataclasses import dataclass, replace
from typing import Self

from nextstay.methods.models.data import Ints


@dataclass(frozen=True, eq=False)  # Hashed by identity, so that what is learnt from it can be cached.
class RegionVisits:
    """One row per visitor and region visited; there may be no rows. Regions are numbered below ``region_count``."""

    region_count: int
    hotel_region: Ints  # Per hotel; UNKNOWN without coordinates.
    visitor: Ints
    region: Ints
    day: Ints  # Of the visitor's first check-in there.

    def before(self, day: int) -> Self:
        known = self.day < day
        return replace(self, visitor=self.visitor[known], region=self.region[known], day=self.day[known])
