"""What can be searched for: the hotels, then their cities, destinations and regions, all in one numbering."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import UNKNOWN, Hotels, Ints, starts_of

LEVELS = ("hotel", "city", "destination", "region")


@dataclass(frozen=True)
class Places:
    """The numbering of places. Hotels come first, so a hotel has the same number as a hotel and as a place."""

    of_hotel: Ints  # Levels × hotels: the place that the hotel is in, or UNKNOWN.
    starts: Ints  # Each level's first place, and the number of places.

    @classmethod
    def of(cls, hotels: Hotels) -> Self:
        codes = np.array([np.arange(len(hotels)), hotels.city, hotels.destination, hotels.region])
        starts = starts_of(codes.max(axis=1, initial=UNKNOWN) + 1)
        return cls(np.where(codes == UNKNOWN, UNKNOWN, codes + starts[:-1, None]).astype(np.int32), starts)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def level(self, place: Ints) -> Ints:
        """Returns each place's level, as a position in LEVELS."""
        return self.starts[1:].searchsorted(place, side="right")

    @cached_property
    def hotels(self) -> csr_matrix:
        """Places × hotels: 1 where the hotel is in the place."""
        level, hotel = np.nonzero(self.of_hotel != UNKNOWN)
        entries = (np.ones(len(hotel), np.float32), (self.of_hotel[level, hotel], hotel))
        return csr_matrix(entries, shape=(len(self), self.of_hotel.shape[1]))

    @cached_property
    def scope(self) -> Ints:
        """Per place: the area that a search for it is about.

        That is the place itself or, for a hotel, the next wider.
        """
        scope = np.arange(len(self), dtype=np.int32)
        for wider in self.of_hotel[:0:-1]:
            scope[: len(wider)][wider != UNKNOWN] = wider[wider != UNKNOWN]
        return scope
