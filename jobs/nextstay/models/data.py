"""What models learn from and score. Hotels are positions in ``Hotels``; days count from 1970-01-01."""

from dataclasses import dataclass, fields, replace
from datetime import date
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

UNKNOWN = -1  # In integer arrays; float arrays use NaN. As a day it comes first, so undated facts are always known.


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def month_of(days: Ints) -> Ints:
    """0 for January to 11 for December."""
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12


def starts_of(counts: Ints) -> Ints:
    """Where each of consecutive runs of these lengths starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


@dataclass(frozen=True)
class Members:
    """Some members and their stays. Member ``m`` owns the stays ``starts[m]:starts[m + 1]``, oldest booking first."""

    hotel_count: int
    starts: Ints
    # Per member
    key: Ints  # A hash of the id: a fixed random order, for samples and folds.
    cluster: Ints
    country: Ints  # A hash of the country of residence.
    gender: Ints  # A hash.
    age_band: Ints  # Decades.
    is_listed: Bools  # In the members table, and so a member even before a first booking.
    # Per stay
    hotel: Ints
    booked_day: Ints
    check_in_day: Ints
    nights: Ints
    adults: Ints
    children: Ints
    event: Ints  # The ``event_index`` of the event that the stay's limited profile links it to.

    PER_STAY: ClassVar = ("hotel", "booked_day", "check_in_day", "nights", "adults", "children", "event")

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def owner(self) -> Ints:
        """Each stay's member."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.counts)

    @cached_property
    def stay_day(self) -> Ints:
        """The check-in day, or the booking's day without one."""
        return np.where(self.check_in_day == UNKNOWN, self.booked_day, self.check_in_day)

    @cached_property
    def matrix(self) -> csr_matrix:
        """Members × hotels: the number of stays, with sorted indices. Shared, so copy it before changing it."""
        ones = np.ones(len(self.hotel), np.float32)
        return csr_matrix((ones, (self.owner, self.hotel)), shape=(len(self), self.hotel_count))

    def take(self, rows: Ints) -> Self:
        """These members, in this order."""
        counts = self.counts[rows]
        starts = starts_of(counts)
        stays = np.repeat(self.starts[rows] - starts[:-1], counts) + np.arange(starts[-1])
        arrays = [field.name for field in fields(self) if field.name not in ("hotel_count", "starts")]
        taken = {name: getattr(self, name)[stays if name in self.PER_STAY else rows] for name in arrays}
        return replace(self, starts=starts, **taken)

    def keep_stays(self, is_kept: Bools) -> Self:
        """The same members with only these stays."""
        starts = starts_of(np.bincount(self.owner[is_kept], minlength=len(self)))
        return replace(self, starts=starts, **{name: getattr(self, name)[is_kept] for name in self.PER_STAY})

    def before(self, day: int) -> Self:
        return self.keep_stays(self.booked_day < day)


@dataclass(frozen=True)
class Hotels:
    """Every hotel, open or not, in order of id. Text is a code from 0 up, in alphabetical order."""

    latitude: Floats
    longitude: Floats
    stars: Floats
    price: Floats
    city: Ints
    destination: Ints
    region: Ints
    country: Ints
    brand: Ints
    segment: Ints
    location_category: Ints
    opened_day: Ints
    closed_day: Ints
    amenities: csr_matrix  # Hotels × amenities: 1 for a listed name, or the value of an ``amenity_*`` column.

    def __len__(self) -> int:
        return len(self.latitude)

    def is_open(self, day: int) -> Bools:
        return (self.opened_day <= day) & ((self.closed_day == UNKNOWN) | (self.closed_day > day))
