"""Reviews and descriptions as topic mixes."""

from dataclasses import dataclass
from typing import Self

from nextstay.models.data import Floats, Ints


@dataclass(frozen=True)
class Reviews:
    """One row per text, or per group of texts that share a hotel, a day and a polarity."""

    hotel: Ints
    day: Ints
    polarity: Ints  # 1 for ratings 4-5, -1 for 1-2, 0 for a rating of 3 or a hotel's description.
    topics: Floats  # Rows × topics. A row sums to the number of its texts.

    def before(self, day: int) -> Self:
        known = self.day < day
        return type(self)(self.hotel[known], self.day[known], self.polarity[known], self.topics[known])
