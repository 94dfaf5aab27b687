"""The hotels in reach of each venue, and the events that a stay could be for (thesis, chapter 5, module 1)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from nextstay.geo import EARTH_RADIUS_KM, distance_km, unit_vectors
from nextstay.methods.models.context.events import Events
from nextstay.methods.models.data import Floats, Ints, run_positions, starts_of
from nextstay.settings.events import EventSettings

# A stay can be for an event from the day before check-in to the day after check-out.
MARGIN_DAYS = 1


def pairs_within(these: pd.DataFrame, those: pd.DataFrame, km: float) -> tuple[Ints, Ints, Floats]:
    """The positions and distances of all pairs of places at most ``km`` apart, in order of position."""
    here, there = (places[["latitude", "longitude"]].to_numpy(float).T for places in (these, those))
    # A chord is shorter than its arc, so the trees miss no pair.
    near = KDTree(unit_vectors(*here)).sparse_distance_matrix(
        KDTree(unit_vectors(*there)), km / EARTH_RADIUS_KM, output_type="ndarray"
    )
    near = near[np.lexsort((near["j"], near["i"]))]
    distance = distance_km(*here[:, near["i"]], *there[:, near["j"]])
    is_within = distance <= km
    return near["i"][is_within], near["j"][is_within], distance[is_within]


def find_reach(venues: pd.DataFrame, hotels: pd.DataFrame, settings: EventSettings) -> tuple[Floats, pd.DataFrame]:
    """Each venue's reach by Eq. 5.1 (NaN with no hotel near), and the rows of ``venue_hotels``."""
    hotels = hotels.dropna(subset=["latitude", "longitude"])
    venue, hotel, km = pairs_within(venues, hotels, settings.max_reach_km)
    nearest = np.full(len(venues), np.nan)
    np.fmin.at(nearest, venue, km)
    crowding = np.exp(-settings.reach_decay * np.bincount(venue, minlength=len(venues)))
    reach = nearest + (settings.max_reach_km - nearest) * crowding
    pairs = {"venue_id": venues["venue_id"].to_numpy()[venue], "hotel_id": hotels["hotel_id"].to_numpy()[hotel]}
    return reach, pd.DataFrame(pairs | {"distance_km": km})[km <= reach[venue]]


@dataclass(frozen=True)
class Calendar:
    """The events in reach of each hotel, in order of hotel and day, so that a stay's possible events are one slice."""

    slot: Ints
    event: Ints

    @classmethod
    def of(cls, events: Events) -> Self:
        pairs = events.venue_hotels[events.venue].tocoo()
        slot = _slot(pairs.col, events.day[pairs.row])
        order = np.argsort(slot, kind="stable")
        return cls(slot[order], pairs.row[order].astype(np.int32))

    def possible_events(self, hotel: Ints, check_in_day: Ints, check_out_day: Ints) -> tuple[Ints, Ints]:
        """``starts`` and ``events``: stay ``s`` could be for ``events[starts[s]:starts[s + 1]]``."""
        order = np.argsort(_slot(hotel, check_in_day))  # Searches in this order stay in the cache.
        first, end = np.empty((2, len(order)), np.int64)
        first[order] = self.slot.searchsorted(_slot(hotel, check_in_day - MARGIN_DAYS)[order], side="left")
        end[order] = self.slot.searchsorted(_slot(hotel, check_out_day + MARGIN_DAYS)[order], side="right")
        counts = np.maximum(end - first, 0)
        return starts_of(counts), self.event[run_positions(first, counts)]


def _slot(hotel: Ints, day: Ints) -> Ints:
    return hotel.astype(np.int64) * 2**32 + day
