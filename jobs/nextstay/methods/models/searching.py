"""Views of members' searches that the search models and the ranker share."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import Floats, Ints, Members, Searches

MAX_SEARCHES = 500  # Per member: a robot's would otherwise outweigh everyone else's.


class Points(NamedTuple):
    """Members' points for places. Each hotel of a place gets all its points, and repeated pairs add up."""

    member: Ints
    place: Ints
    value: Floats

    def matrix(self, shape: tuple[int, int]) -> csr_matrix:
        """Members × places."""
        return csr_matrix((self.value.astype(np.float32), (self.member, self.place)), shape)


def open_searches(members: Members, since_day: int) -> Searches:
    """Returns the searches since ``since_day`` that no booking has followed, on the same day or later."""
    searches = members.searches
    return searches.where((searches.day >= since_day) & (searches.day > members.last_booked_day[searches.member]))


def latest(searches: Searches) -> Searches:
    """Returns each member's last search."""
    return searches.where(np.diff(searches.member, append=-1) != 0)
