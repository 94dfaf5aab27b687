"""What all factor models share: a score is a member's vector times a hotel's."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextstay.methods.models.base import Model
from nextstay.methods.models.data import Floats, Ints, Members
from nextstay.methods.models.scores import Scores


@dataclass(frozen=True)
class FactorModel(Model):
    hotel_count: int
    hotels: Ints  # Those that the model knows. The others' vectors are zero, and are not stored.
    vectors: Floats  # Known hotels × factors.

    @cached_property
    def hotel_factors(self) -> Floats:
        """All hotels × factors."""
        return self._for_all_hotels(self.vectors)

    @abstractmethod
    def member_factors(self, members: Members) -> Floats:
        """Members × factors, folded in from their stays. Zero for someone with no stay at a known hotel."""

    def rate(self, members: Members) -> Scores:
        return Scores.of_factors(self.member_factors(members), self.hotel_factors)

    def _for_all_hotels(self, rows: Floats) -> Floats:
        spread = np.zeros((self.hotel_count, rows.shape[1]), np.float32)
        spread[self.hotels] = rows
        return spread


def with_unbooked(booked: Ints, vectors: Floats, prior: Floats) -> tuple[Ints, Floats]:
    """Adds the hotels that have a prior but no bookings, after the booked ones. Their vector is their prior."""
    unbooked = np.setdiff1d(np.flatnonzero(prior.any(axis=1)), booked)
    return np.concatenate([booked, unbooked]), np.vstack([vectors, prior[unbooked]])
