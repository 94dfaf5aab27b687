"""Check-ins on a location-based network, by people who are not members but travel as they do."""

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from nextstay.simulate.draws import DAY, chance, ids, scatter, times, weighted
from nextstay.simulate.hotels import HISTORY_DAYS
from nextstay.simulate.places import leisure_season
from nextstay.simulate.scenario import Scenario

CHECKINS_PER_VISITOR = 24
CHECKINS_PER_OUTING = 3


def checkins_table(rng: Generator, scenario: Scenario, first_visitor: int, count: int) -> pa.Table:
    cities, estate = scenario.cities, scenario.estate
    visitor_count, outing_count = 1 + count // CHECKINS_PER_VISITOR, 1 + count // CHECKINS_PER_OUTING
    visitor = np.sort(weighted(rng, rng.lognormal(0, 1.1, visitor_count), outing_count))
    home = weighted(rng, cities.weight, visitor_count)[visitor]
    day = scenario.today - rng.integers(3, HISTORY_DAYS, outing_count)
    # Away from home, people spend their time in the districts where hotels are.
    district = estate.in_city.draw(rng, scenario.routes.draw(rng, home, leisure_season(day)))
    is_home = chance(rng, 0.45, outing_count)
    latitude = np.where(is_home, cities.latitude[home], estate.latitude[district])
    longitude = np.where(is_home, cities.longitude[home], estate.longitude[district])

    outing = np.sort(rng.integers(outing_count, size=count))
    latitude, longitude = scatter(rng, latitude[outing], longitude[outing], np.where(is_home[outing], 4, 1.5))
    return pa.table(
        {
            "visitor_id": ids("V", first_visitor + visitor[outing], 8),
            "latitude": latitude,
            "longitude": longitude,
            "checked_in_at": times(day[outing] * DAY + rng.integers(3 * DAY, size=count)),
        }
    )
