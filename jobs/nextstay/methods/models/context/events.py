"""Major events, past and coming, and the hotels in reach of their venues."""

from dataclasses import dataclass

from scipy.sparse import csr_matrix

from nextstay.methods.models.data import Ints


@dataclass(frozen=True)
class Events:
    """One row per major event, in order of ``event_index``."""

    day: Ints
    venue: Ints
    performers: csr_matrix  # Events × performers.
    venue_hotels: csr_matrix  # Venues × hotels: 1 where the hotel is in the venue's reach.
