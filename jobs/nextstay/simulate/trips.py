"""Business and leisure trips, and the bookings that they leave."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from nextstay.methods.models.data import UNKNOWN, Bools, Floats, Ints, month_of
from nextstay.simulate.draws import DAY, best_of, chance, dates, ids, only, times, weekday_of, weighted, words
from nextstay.simulate.hotels import BRAND_STARS, HISTORY_DAYS, LOCATION_FIT, NEVER
from nextstay.simulate.members import Travellers
from nextstay.simulate.places import BUSINESS, leisure_season
from nextstay.simulate.scenario import Scenario

# Arrivals for leisure (first row) and for business.
BY_WEEKDAY = np.array([[0.6, 0.5, 0.6, 0.9, 2.2, 1.9, 0.6], [1.7, 1.8, 1.6, 1.0, 0.2, 0.1, 0.6]])
BY_MONTH = np.array(
    [
        [0.6, 0.75, 0.8, 1.05, 1.15, 1.15, 1.55, 1.65, 1.0, 0.95, 0.7, 1.0],
        [0.95, 1.05, 1.2, 1.05, 1.05, 1.2, 0.75, 0.45, 1.2, 1.25, 1.2, 0.7],
    ]
)
HOTELS_COMPARED = 6
SKEWED_HOTEL_SHARE = 0.2


@dataclass(frozen=True)
class Trips:
    member: Ints
    hotel: Ints
    booked_at: Ints
    check_in: Ints
    nights: Ints
    is_business: Bools
    event: Ints  # The event that caused it, or UNKNOWN.

    def __len__(self) -> int:
        return len(self.member)

    def take(self, rows: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(np.append(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)))


def booking_times(rng: Generator, check_in: Ints, median_lead_days: Any) -> Ints:
    lead = np.minimum(median_lead_days * rng.lognormal(0, 1, len(check_in)), 330).astype(np.int64)
    return (check_in - lead) * DAY + rng.triangular(0, 15 * 3600, DAY - 1, len(check_in)).astype(np.int64)


def shortlist(rng: Generator, scenario: Scenario, city: Ints) -> Ints:
    return scenario.estate.in_city.draw(rng, np.repeat(city[:, None], HOTELS_COMPARED, axis=1))


def liking(scenario: Scenario, travellers: Travellers, member: Ints, options: Ints, check_in: Ints) -> Floats:
    """How each member likes each hotel of a row of options, whatever the trip is for."""
    estate, favourite = scenario.estate, travellers.brand[member, None]
    brand = estate.brand[options]
    utility = 1.2 * (brand == favourite) - 1.8 * np.abs(BRAND_STARS[brand] - BRAND_STARS[favourite])
    utility += 0.5 * estate.quality[options, travellers.aspect[member, None]]
    return np.where(estate.is_open(options, check_in[:, None], check_in[:, None]), utility, -np.inf)


def ordinary_trips(rng: Generator, scenario: Scenario, travellers: Travellers, counts: Ints) -> Trips:
    member = np.repeat(np.arange(len(travellers)), counts)
    count = len(member)
    is_business = chance(rng, travellers.business_share[member], count)
    check_in = _arrivals(rng, scenario, travellers, member, is_business)
    booked_at = booking_times(rng, check_in, np.where(is_business, 6, 24))
    order = np.lexsort((booked_at, is_business, member))
    is_business, check_in, booked_at = is_business[order], check_in[order], booked_at[order]

    home = travellers.home[member]
    city = scenario.routes.draw(rng, home, np.where(is_business, BUSINESS, leisure_season(check_in)))
    # A return is to the city of an earlier trip of the same kind, and more often than not to its hotel too.
    earlier = _earlier_trip(rng, 2 * member + is_business)
    returns = chance(rng, travellers.loyalty[member] * np.where(is_business, 1.6, 0.9), count)
    city = city[_origin(np.where(returns, earlier, np.arange(count)))]
    options = shortlist(rng, scenario, city)
    utility = liking(scenario, travellers, member, options, check_in)
    utility += LOCATION_FIT[is_business.astype(int)[:, None], scenario.estate.location[options]]
    utility += 0.7 * (travellers.has_children[member] & ~is_business)[:, None] * scenario.estate.suits_families[options]
    hotel = best_of(rng, options, utility)
    same_hotel = hotel[_origin(np.where(returns & chance(rng, 0.7, count), earlier, np.arange(count)))]
    hotel = np.where(scenario.estate.is_open(same_hotel, check_in, check_in), same_hotel, hotel)

    is_far = scenario.routes.km[home, city] > 2000
    nights = 1 + rng.poisson(np.where(is_business, 0.6, 1.2) + 1.8 * is_far)
    return Trips(member, hotel, booked_at, check_in, nights, is_business, np.full(count, UNKNOWN))


def _arrivals(rng: Generator, scenario: Scenario, travellers: Travellers, member: Ints, is_business: Bools) -> Ints:
    """Days within each member's active spell, by the weekdays and months of the trip's kind."""
    days = np.arange(scenario.today - HISTORY_DAYS, scenario.today + 366)
    check_in = np.empty(len(member), np.int64)
    for kind in (0, 1):
        who = member[is_business == kind]
        cumulative = np.cumsum(BY_WEEKDAY[kind, weekday_of(days)] * BY_MONTH[kind, month_of(days)])
        spell = cumulative[travellers.first_day[who] - days[0]], cumulative[travellers.last_day[who] - days[0]]
        check_in[is_business == kind] = days[np.searchsorted(cumulative, rng.uniform(*spell))]
    return check_in


def _earlier_trip(rng: Generator, group: Ints) -> Ints:
    """For rows in order of group, an earlier row of the group, more likely a late one. A first row gets itself."""
    row = np.arange(len(group))
    before = row - np.searchsorted(group, group)
    return row - np.ceil(before * rng.random(len(group)) ** 2).astype(np.int64)


def _origin(copied: Ints) -> Ints:
    """The row at the start of each row's chain of copies."""
    while not np.array_equal(further := copied[copied], copied):
        copied = further
    return copied


def bookable(scenario: Scenario, trips: Trips, before: int) -> Trips:
    is_open = scenario.estate.is_open(trips.hotel, trips.check_in, trips.check_in + trips.nights)
    return trips.take(is_open & (trips.booked_at < before * DAY))


def crowd_one_hotel(rng: Generator, scenario: Scenario, trips: Trips) -> None:
    estate = scenario.estate
    was_always_open = (estate.opened_day < scenario.today - HISTORY_DAYS) & (estate.closed_day == NEVER)
    ordinary = np.flatnonzero(trips.event == UNKNOWN)
    moved = rng.permutation(ordinary)[: int(SKEWED_HOTEL_SHARE * len(trips))]
    trips.hotel[moved] = np.argmax(estate.appeal * was_always_open)


def bookings_table(rng: Generator, scenario: Scenario, travellers: Travellers, trips: Trips, first: int) -> pa.Table:
    count = len(trips)
    is_family = travellers.has_children[trips.member] & ~trips.is_business & chance(rng, 0.7, count)
    adults = 1 + np.where(trips.is_business, chance(rng, 0.08, count), weighted(rng, [20, 70, 6, 4], count))
    nightly = scenario.estate.price[trips.hotel] * (0.9 + 0.2 * BY_MONTH[0, month_of(trips.check_in)])
    # The longer the wait, the more plans change. A cancellation that is still to come is not in the file.
    wait = np.maximum(trips.check_in * DAY - trips.booked_at, 60)
    cancelled_at = trips.booked_at + 1 + (wait * rng.random(count)).astype(np.int64)
    is_cancelled = chance(rng, 0.04 + 0.16 * wait / (wait + 40 * DAY), count) & (cancelled_at < scenario.today * DAY)
    return pa.table(
        {
            "booking_id": ids("B", first + np.arange(count), 9),
            "member_id": travellers.member_id.take(trips.member),
            "hotel_id": scenario.estate.table["hotel_id"].take(trips.hotel),
            "booked_at": times(trips.booked_at),
            "check_in": dates(trips.check_in),
            "check_out": dates(trips.check_in + trips.nights),
            "adults": adults.astype(np.int32),
            "children": (is_family * (1 + weighted(rng, [45, 43, 12], count))).astype(np.int32),
            "amount": (nightly * trips.nights * (1 + rng.exponential(0.15, count))).round(2),
            "status": words(["confirmed", "cancelled"], is_cancelled.astype(np.int8)),
            "cancelled_at": only(is_cancelled, times(cancelled_at)),
        }
    )
