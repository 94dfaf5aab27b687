"""Model 1 of the search paper: points for bookings and searches, factorised each night, with today's added on top."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, diags

from nextstay.methods.models.context.places import LEVELS, Places
from nextstay.methods.models.data import Floats, Ints, Members
from nextstay.methods.models.factors import FactorModel
from nextstay.methods.models.histories import latest_stays
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.searching import Points
from nextstay.settings import Settings

BOOKING_SURGE, TODAY_SURGE, RECENT_SURGE, PAST_SURGE = 5, 4, 2, 1
LEVEL_WEIGHTS = np.array([2, 1.5, 1.1, 1.05])  # The paper's a, in the order of LEVELS.
# A rank near the number of hotels would copy the matrix and fill nothing in.
HOTELS_PER_FACTOR = 4
SPARE_FACTORS, ROUNDS = 8, 4


@dataclass(frozen=True)
class SearchFactors(FactorModel):
    """``vectors`` are the leading right singular vectors, so folding a member in is a projection."""

    name = "search_factors"

    places: Places
    usual_searches: Floats  # Per level: the mean y of the members who have one.

    @classmethod
    def missing_input(cls, context: ModelContext) -> str | None:
        return None if context.has_searches else "searches"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        places, members = context.places, latest_stays(members)
        own = _searches_per_booking(members, places)
        usual = np.where(own.any(axis=0), own.sum(axis=0) / np.maximum((own > 0).sum(axis=0), 1), 1)
        points = _points(members, places, usual).matrix((len(members), len(places)))
        hotels = np.flatnonzero(places.hotels.T @ points.getnnz(axis=0))
        rank = max(1, min(settings.search.factors, len(hotels) // HOTELS_PER_FACTOR))
        vectors = _leading_vectors(points, places.hotels[:, hotels], rank, settings.seed)
        return cls(members.hotel_count, hotels, vectors, places, usual)

    def points(self, members: Members) -> Points:
        """Returns the members' points for places. Spread over the places' hotels, they are the matrix to factorise."""
        return _points(latest_stays(members), self.places, self.usual_searches)

    def todays_points(self, member: Members, searched: Ints) -> Points:
        """What is added to one member's scores for the places ``searched`` today."""
        place, times = np.unique(searched, return_counts=True)
        level, own = self.places.level(place), _searches_per_booking(latest_stays(member), self.places)[0]
        y = np.where(own > 0, own, self.usual_searches)[level]
        return Points(np.zeros_like(place), place, search_factor(TODAY_SURGE, level, times, y))

    def member_factors(self, members: Members) -> Floats:
        return self.points(members).matrix((len(members), len(self.places))) @ self._place_factors

    @cached_property
    def _place_factors(self) -> Floats:
        return self.places.hotels @ self.hotel_factors


def search_factor(surge: Ints | int, level: Ints | int, times: Ints, searches_per_booking: Floats | int) -> Floats:
    """The paper's surge × tanh(x · ln a) × x / y (section IV.A). x is ``times``, and y the searches per booking."""
    return surge * np.tanh(times * np.log(LEVEL_WEIGHTS[level])) * times / searches_per_booking


def _searches_per_booking(members: Members, places: Places) -> Floats:
    """Members × levels: the paper's y. It is 0 for a member with no booking, or with no search at that level."""
    pair = members.searches.member * len(LEVELS) + places.level(members.searches.place)
    searches = np.bincount(pair, minlength=len(members) * len(LEVELS)).reshape(-1, len(LEVELS))
    return searches * ((members.counts > 0) / np.maximum(members.counts, 1))[:, None]


def _points(members: Members, places: Places, usual: Floats) -> Points:
    pair, times = np.unique(members.owner.astype(np.int64) * len(places) + members.hotel, return_counts=True)
    booked = (*np.divmod(pair, len(places)), search_factor(BOOKING_SURGE, 0, times, 1))

    searches, own = members.searches, _searches_per_booking(members, places)
    is_recent = searches.day > members.last_booked_day[searches.member]
    pair, times = np.unique((searches.member * len(places) + searches.place) * 2 + is_recent, return_counts=True)
    member, place = np.divmod(pair // 2, len(places))
    level, surge = places.level(place), np.where(pair % 2, RECENT_SURGE, PAST_SURGE)
    y = np.where(members.counts[member] > 0, own[member, level], usual[level])
    searched = (member, place, search_factor(surge, level, times, y))
    return Points(*map(np.concatenate, zip(booked, searched, strict=True)))


def _leading_vectors(points: csr_matrix, spread: csr_matrix, rank: int, seed: int) -> Floats:
    """Returns the leading right singular vectors of ``points @ spread``, found by subspace iteration.

    The product itself is never formed, since it would hold every hotel of every searched region.
    """
    if not spread.shape[1]:
        return np.zeros((0, rank), np.float32)
    # Each member counts alike. A few agencies would otherwise take all the factors.
    lengths = np.sqrt(points.power(2) @ spread.getnnz(axis=1))
    points = csr_matrix(diags(1 / np.maximum(lengths, 1e-12)) @ points, dtype=np.float32)
    image = np.random.default_rng(seed).standard_normal((spread.shape[1], rank + SPARE_FACTORS), np.float32)
    for _ in range(ROUNDS):
        basis = np.linalg.qr(image).Q
        image = spread.T @ (points.T @ (points @ (spread @ basis)))
    strengths, axes = np.linalg.eigh(basis.T @ image)
    # With fewer members than factors, the remaining directions are arbitrary.
    return basis @ (axes * (strengths > 1e-5 * strengths[-1]))[:, : -rank - 1 : -1]
