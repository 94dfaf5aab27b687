"""The scenario that all simulated travellers share: the date, the places, the hotels and the events."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from nextstay.simulate.events import Programme, make_programme
from nextstay.simulate.hotels import Estate, make_estate
from nextstay.simulate.places import Cities, Routes, make_cities


@dataclass(frozen=True)
class Scenario:
    today: int
    is_skewed: bool
    cities: Cities
    routes: Routes
    estate: Estate
    programme: Programme


def make_scenario(rng: Generator, today: int, hotel_count: int, event_count: int, is_skewed: bool) -> Scenario:
    cities = make_cities(hotel_count)
    estate = make_estate(rng, cities, hotel_count, today)
    routes = Routes(rng, cities, np.bincount(estate.city))
    return Scenario(today, is_skewed, cities, routes, estate, make_programme(rng, cities, estate, event_count, today))
