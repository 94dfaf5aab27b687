"""Views of members' searches that the search models and the ranker share."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import Floats, Ints, Members, Searches

MAX_SEARCHES = 500  # Per member: a robot's would otherwise outweigh everyone else's.


class Points(NamedTuple):
    """Points of members for places. Each of a place's hotels gets them all, and those of one cell add up."""

    member: Ints
    place: Ints
    value: Floats

    def matrix(self, shape: tuple[int, int]) -> csr_matrix:
        """Members × places."""
        return csr_matrix((self.value.astype(np.float32), (self.member, self.place)), shape)


def open_searches(members: Members, since_day: int) -> Searches:
    """The searches from this day on that no booking has followed. One on the day of a booking has led to it."""
    searches = members.searches
    return searches.where((searches.day >= since_day) & (searches.day > members.last_booked_day[searches.member]))


def latest(searches: Searches) -> Searches:
    """Each member's last one."""
    return searches.where(np.diff(searches.member, append=-1) != 0)
