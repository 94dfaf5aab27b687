"""Bookings in order of time, and how a learner is tested on one before it learns from it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import register_jitable

from nextstay.methods.models.data import Bools, Floats, Ints, Members, starts_of

UNRANKED = np.iinfo(np.int32).max  # The rank of a hotel that a learner would not list at all, or was not asked about.
FIRST_BATCH = 0.3  # The share of a stream that a learner starts from.
TIE = 1e-6  # Scores that differ by this share or less differ only by rounding.

Index = Any  # In a kernel: an integer of any width.


class Texts(NamedTuple):
    """Topic mixes of texts about hotels, in order of arrival."""

    hotel: Ints
    topics: Floats


class BookingArrays(NamedTuple):
    """The part of a ``Stream`` that every learner's kernel reads."""

    member: Ints  # Per booking.
    hotel: Ints  # Per booking.
    is_tested: Bools  # Per booking.
    hidden: Ints  # Bookings × 2: the start and end of the slice of ``past`` that is left off the member's list.
    past: Ints  # Booked hotels, grouped by member.


@dataclass(frozen=True)
class Stream:
    """Bookings in order of time. A learner that is given slices of a stream in turn ends as if given all of it."""

    member_count: int
    hotel_count: int
    # Per booking
    member: Ints
    hotel: Ints
    is_tested: Bools
    hidden: Ints  # Bookings × 2: the stretch of ``past`` that is left off the member's list.
    texts_known: Ints  # How many of ``texts`` came before it.
    # Shared by the slices
    past: Ints
    texts: Texts

    @classmethod
    def of(cls, member: Ints, hotel: Ints, member_count: int, hotel_count: int) -> Self:
        count, none = len(member), np.zeros(0, np.int32)
        bookings = (np.array(member, np.int32), np.array(hotel, np.int32), np.zeros(count, bool))
        texts = Texts(none, np.zeros((0, 0), np.float32))
        hidden, texts_known = np.zeros((count, 2), np.int32), np.zeros(count, np.int32)
        return cls(member_count, hotel_count, *bookings, hidden, texts_known, none, texts)

    @classmethod
    def of_stays(cls, members: Members) -> Self:
        order = time_order(members)
        return cls.of(members.owner[order], members.hotel[order], len(members), members.hotel_count)

    def __len__(self) -> int:
        return len(self.member)

    def __getitem__(self, rows: slice) -> Self:
        names = ("member", "hotel", "is_tested", "hidden", "texts_known")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @property
    def arrays(self) -> BookingArrays:
        return BookingArrays(self.member, self.hotel, self.is_tested, self.hidden, self.past)

    def split(self) -> tuple[Self, Self]:
        """The first batch, and the rest."""
        end = int(FIRST_BATCH * len(self))
        return self[:end], self[end:]

    def with_texts(self, hotel: Ints, topics: Floats, first_booking: Ints) -> Self:
        """Each text arrives just before the booking at its place in ``first_booking``, which is in order."""
        known = np.searchsorted(first_booking, np.arange(len(self)), side="right").astype(np.int32)
        return replace(self, texts=Texts(np.array(hotel, np.int32), np.array(topics, np.float32)), texts_known=known)

    def with_tests(self, is_wanted: Bools, repeats: bool) -> Self:
        """Marks the wanted bookings for testing, except each member's first.

        Without ``repeats``, a member's past hotels are left off their list, and a return to one is not tested.
        """
        order = np.argsort(self.member, kind="stable")
        first, own = starts_of(np.bincount(self.member))[self.member], np.argsort(order)
        is_tested = is_wanted & (own > first)
        if repeats:
            return replace(self, is_tested=is_tested)
        is_new = np.zeros(len(self), bool)
        is_new[np.unique(self.member.astype(np.int64) * self.hotel_count + self.hotel, return_index=True)[1]] = True
        hidden = np.column_stack([first, own]).astype(np.int32)
        return replace(self, is_tested=is_tested & is_new, hidden=hidden, past=self.hotel[order])


def time_order(members: Members) -> Ints:
    """The stays by day of booking. Within a day, each member's keep their order."""
    return np.argsort(members.booked_day, kind="stable")


def first_members(members: Members, stay_count: int) -> Members:
    """Returns the first members who have about ``stay_count`` stays between them.

    If the members are in order of key, this is a random sample.
    """
    return members.take(np.flatnonzero((members.starts[:-1] < stay_count) & (members.counts > 0)))


def padded(rows: np.ndarray, count: int, value: float = 0) -> np.ndarray:
    """A copy with at least ``count`` rows."""
    return np.concatenate([rows, np.full((max(count - len(rows), 0), *rows.shape[1:]), value, rows.dtype)])


@register_jitable
def rank_of(scores: Floats, hotel: Index, hidden: Ints) -> int:
    """Returns the hotel's rank, from 1, among those that are not hidden. It overwrites the hidden hotels' scores.

    Ties count against the hotel, so that a model that gives every hotel the same score gets no credit.
    """
    if scores[hotel] == -np.inf:
        return UNRANKED
    threshold = np.float32(scores[hotel] - TIE * abs(scores[hotel]))
    for other in hidden:
        scores[other] = -np.inf
    rank = 0
    for other in range(len(scores)):
        rank += scores[other] >= threshold
    return rank
