"""Reviews and descriptions as topic mixes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import Bools, Floats, Ints

AVERAGE_TEXTS = 1  # Smoothing: each hotel also gets this many average texts, so one review decides little.


@dataclass(frozen=True)
class Reviews:
    """One row per text, or per group of texts that share a hotel, a day and a polarity."""

    hotel: Ints
    day: Ints
    polarity: Ints  # 1 for ratings 4-5, -1 for 1-2, 0 for a rating of 3 or a hotel's description.
    topics: Floats  # Rows × topics. A row sums to the number of its texts.
    words: csr_matrix | None = None  # Rows × words: how many of the texts use each.

    def before(self, day: int) -> Self:
        known = self.day < day
        words = None if self.words is None else self.words[known]
        return type(self)(self.hotel[known], self.day[known], self.polarity[known], self.topics[known], words)

    def sums(self, hotel_count: int, is_used: Bools) -> Floats:
        """Hotels × topics: the sum of these rows."""
        rows = np.flatnonzero(is_used)
        return csr_matrix((np.ones(len(rows)), (self.hotel[rows], rows)), (hotel_count, len(is_used))) @ self.topics

    def emphasis(self, hotel_count: int, by_polarity: bool) -> Floats:
        """Hotels × topics: how each hotel's texts differ from the average text. Zero for a hotel without any.

        With ``by_polarity``, bad reviews are compared with the average bad review, and count against the hotel.
        """
        is_against = (self.polarity < 0) & by_polarity
        sides = [self.sums(hotel_count, ~is_against), self.sums(hotel_count, is_against)]
        texts = [sums.sum(axis=1, keepdims=True) for sums in sides]
        praise, blame = (
            sums - count * sums.sum(axis=0) / (count.sum() or 1) for sums, count in zip(sides, texts, strict=True)
        )
        return (praise - blame) / (sum(texts) + AVERAGE_TEXTS)
