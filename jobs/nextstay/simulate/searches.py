"""Searches on the group's site in the last year."""

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from nextstay.methods.models.data import starts_of
from nextstay.simulate.draws import DAY, chance, dates, only, times, weighted, words
from nextstay.simulate.hotels import SEARCH_LEVELS, SITE_LANGUAGES, search_targets
from nextstay.simulate.members import Travellers
from nextstay.simulate.places import LANGUAGES, leisure_season
from nextstay.simulate.scenario import Scenario
from nextstay.simulate.trips import Trips

SEARCH_DAYS = 365
LONGEST_SEARCH_DAYS = 21
SEARCHED_SHARE = 0.29  # Of bookings. The others come by phone, through an agency or without signing in.
SITE_OF_LANGUAGE = np.array([SITE_LANGUAGES.index(name) + 1 if name in SITE_LANGUAGES else 0 for name in LANGUAGES])


def searches_table(
    rng: Generator, scenario: Scenario, travellers: Travellers, booked: Trips, dropped: Trips
) -> pa.Table:
    """Searches for some ``booked`` trips, and for all ``dropped`` ones, which were planned and never booked."""
    start = (scenario.today - SEARCH_DAYS) * DAY
    plans = booked.take(chance(rng, SEARCHED_SHARE, len(booked))) + dropped
    plans = plans.take(plans.booked_at >= start)
    counts = rng.geometric(0.37, len(plans))
    steps_left = np.repeat(starts_of(counts)[1:], counts) - np.arange(counts.sum()) - 1
    plans = plans.take(np.repeat(np.arange(len(plans)), counts))
    count, estate = len(plans), scenario.estate

    # Early searches are days ahead, broad, and may be about somewhere else. The last one is often minutes ahead.
    is_last = steps_left == 0
    is_same_visit = chance(rng, np.where(is_last, 0.65, 0.3), count)
    ahead = np.where(is_same_visit, 600, 2 * DAY) * (1 + steps_left) * rng.exponential(1, count)
    searched_at = plans.booked_at - 30 - (ahead % (LONGEST_SEARCH_DAYS * DAY - 30)).astype(np.int64)
    level = np.where(is_last, weighted(rng, [1, 5, 39, 55], count), weighted(rng, [8, 17, 45, 30], count))
    elsewhere = scenario.routes.draw(rng, travellers.home[plans.member], leisure_season(plans.check_in))
    city = np.where(~is_last & chance(rng, 0.25, count), elsewhere, estate.city[plans.hotel])
    is_the_one = (city == estate.city[plans.hotel]) & chance(rng, np.where(is_last, 0.7, 0.3), count)
    hotel = np.where(is_the_one, plans.hotel, estate.in_city.draw(rng, city))

    site = SITE_OF_LANGUAGE[travellers.language[plans.member]]
    rows = pa.table(
        {
            "member_id": travellers.member_id.take(plans.member),
            "searched_at": times(searched_at),
            "level": words(SEARCH_LEVELS, level),
            "target": search_targets(estate).take((site * len(SEARCH_LEVELS) + level) * len(estate) + hotel),
            "check_in": only(chance(rng, 0.8, count), dates(plans.check_in)),
        }
    )
    known = np.flatnonzero((start <= searched_at) & (searched_at < scenario.today * DAY))
    return rows.take(known[np.argsort(searched_at[known], kind="stable")])
