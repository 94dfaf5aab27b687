"""A member's visit to the website, and the terms of the two search models' scores for it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nextstay.methods.models.data import DAY_SECONDS, Floats, Ints, Members, Searches
from nextstay.methods.models.search_affinity import SearchAffinity
from nextstay.methods.models.search_factors import SearchFactors
from nextstay.methods.models.searching import Points


@dataclass(frozen=True)
class Visit:
    """One member as the website knows them at one moment."""

    member: Members  # With the searches so far, today's too.
    day: int

    @classmethod
    def at(cls, member: Members, second: int) -> Self:
        """As a website would have known the member: stays up to the last night, and searches up to this second."""
        day = second // DAY_SECONDS
        return cls(replace(member.before(day), searches=member.searches.where(member.searches.second <= second)), day)

    @cached_property
    def last_night(self) -> Members:
        return replace(self.member, searches=self.member.searches.where(self.member.searches.day < self.day))

    @cached_property
    def today(self) -> Ints:
        """The places searched for today."""
        return self.member.searches.place[self.member.searches.day >= self.day]

    def searches_since(self, days_ago: int) -> Searches:
        return self.member.searches.where(self.member.searches.day >= self.day - days_ago)


def spread(points: Points, hotel_places: Ints) -> Floats:
    """One member's points per hotel. ``hotel_places`` are columns of ``Places.of_hotel``."""
    if not len(points.place):
        return np.zeros(hotel_places.shape[1])
    place = np.sort(points.place)
    totals = np.bincount(place.searchsorted(points.place), points.value, len(place))
    position = place[:-1].searchsorted(hotel_places)
    return (totals[position] * (place[position] == hotel_places)).sum(axis=0)


def factor_terms(model: SearchFactors, visit: Visit, hotels: Ints) -> tuple[Floats, Floats]:
    """Model 1's score is the sum of these: the night's factorisation, and today's search factors."""
    today = spread(model.todays_points(visit.last_night, visit.today), model.places.of_hotel[:, hotels])
    if not visit.last_night.has_history[0]:
        return np.zeros(len(today)), today
    return model.hotel_factors[hotels] @ model.member_factors(visit.last_night)[0], today


def affinity_terms(model: SearchAffinity, visit: Visit, hotels: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """Model 2's score is the sum of these: P, β1·CS, β2·S and β3·C."""
    hotel_places, has_taste = model.places.of_hotel[:, hotels], len(visit.member.hotel) and model.amenities.size
    return (
        model.popularity[hotels],
        model.directions[hotels] @ model.tastes(visit.member)[0] if has_taste else np.zeros(len(hotels)),
        spread(model.past_points(visit.member, visit.day), hotel_places[:1]),
        spread(model.todays_points(visit.today), hotel_places),
    )
