"""The thesis's four segments of members (section 4.6.3)."""

import numpy as np

from nextstay.methods.models.data import Ints

SEGMENTS = {"inactive": 0, "rare": 1, "occasional": 4, "frequent": 31}  # Name -> fewest stays.


def segment_of(stay_counts: Ints) -> Ints:
    """Positions in SEGMENTS."""
    return np.searchsorted(list(SEGMENTS.values()), stay_counts, side="right") - 1
