"""The members: their rows in the members table, and the hidden tastes that drive their trips."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from nextstay.methods.models.data import Bools, Floats, Ints
from nextstay.simulate.draws import DAY, chance, dates, ids, joined, only, times, weighted, words
from nextstay.simulate.hotels import ASPECTS, BRAND_SHARES, HISTORY_DAYS
from nextstay.simulate.places import LANGUAGES
from nextstay.simulate.scenario import Scenario

TIERS = ["classic", "silver", "gold", "platinum"]
SKEWED_COUNTRY_SHARE = 0.6


@dataclass(frozen=True)
class Travellers:
    member_id: pa.Array
    home: Ints
    language: Ints
    pace: Floats  # Expected trips.
    first_day: Ints  # Between these two days the member travels with the group.
    last_day: Ints
    business_share: Floats
    loyalty: Floats  # How readily they go back to a hotel.
    brand: Ints  # The favourite, whose stars are also their price range.
    aspect: Ints  # What they care about most.
    has_children: Bools

    def __len__(self) -> int:
        return len(self.home)


def make_travellers(rng: Generator, scenario: Scenario, first: int, count: int) -> Travellers:
    cities = scenario.cities
    # The group recruits most where it has hotels.
    is_served = np.isin(cities.market, cities.market[: cities.with_hotels])
    weight = cities.weight * np.where(is_served, 1, 0.3)
    if scenario.is_skewed:
        is_first = cities.market == 0
        shares = SKEWED_COUNTRY_SHARE / weight[is_first].sum(), (1 - SKEWED_COUNTRY_SHARE) / weight[~is_first].sum()
        weight *= np.where(is_first, *shares)
    home = weighted(rng, weight, count)
    pace = np.minimum(rng.lognormal(0.72, 1.3, count), 450)
    # Some joined lately, and some have drifted away.
    span = HISTORY_DAYS + 365
    first_day = scenario.today - np.where(chance(rng, 0.3, count), rng.integers(1, HISTORY_DAYS, count), HISTORY_DAYS)
    last_day = np.minimum(
        first_day + np.where(chance(rng, 0.15, count), rng.integers(90, span, count), span), scenario.today + 365
    )
    return Travellers(
        member_id=ids("M", first + np.arange(count), 8),
        home=home,
        language=np.where(chance(rng, 0.07, count), LANGUAGES.index("en"), cities.language[home]),
        pace=pace * 1.42 * (last_day - first_day) / span,
        first_day=first_day,
        last_day=last_day,
        business_share=rng.beta(0.15 + pace / 12, 1.0).clip(max=0.9),
        loyalty=rng.beta(2, 3, count),
        brand=weighted(rng, BRAND_SHARES, count),
        aspect=rng.integers(len(ASPECTS), size=count),
        has_children=chance(rng, 0.3, count),
    )


def members_table(rng: Generator, scenario: Scenario, travellers: Travellers) -> pa.Table:
    count = len(travellers)
    age = np.where(travellers.has_children, rng.uniform(28, 52, count), rng.triangular(18, 40, 85, count))
    domain = words(["@example.com", "@example.org"], rng.integers(2, size=count))
    return pa.table(
        {
            "member_id": travellers.member_id,
            "country": only(chance(rng, 0.98, count), words(scenario.cities.of_market("country"), travellers.home)),
            "gender": words(["female", "male", None], weighted(rng, [44, 48, 8], count)),
            "birth_date": only(chance(rng, 0.85, count), dates(scenario.today - (age * 365.25).astype(int))),
            "language": words(LANGUAGES, travellers.language),
            "tier": words(TIERS, np.digitize(travellers.pace, [8, 20, 50])),
            "email": only(chance(rng, 0.98, count), joined(pc.utf8_lower(travellers.member_id), domain)),
            "email_consent": only(chance(rng, 0.93, count), chance(rng, 0.78, count)),
        }
    )


def suppressions(rng: Generator, members: pa.Table, today: int) -> pa.Table:
    """Unsubscribes name the member. Bounces and complaints come from the email tool, which knows only the address."""
    reachable = members.filter(pc.field("email").is_valid())
    rows = reachable.filter(chance(rng, 0.03, len(reachable)))
    reason = weighted(rng, [6, 3, 1], len(rows))
    return pa.table(
        {
            "member_id": only(reason == 0, rows["member_id"]),
            "email": only(reason != 0, rows["email"]),
            "reason": words(["unsubscribe", "bounce", "complaint"], reason),
            "suppressed_at": times(today * DAY - rng.integers(1, 365 * DAY, len(rows))),
        }
    )
