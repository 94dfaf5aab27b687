"""Setting the level of a ranker's chances each night, so that they add up to a forecast of the coming horizon.

The ranker's features tell members and hotels apart, and are a poor guide to how busy everyone will be: after a quiet
month it takes every member to have lapsed. So its totals are averaged with a forecast from the recent bookings alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import UNKNOWN, Floats, Ints, Members
from nextstay.methods.ranking.features import describe_members
from nextstay.methods.ranking.lists import Recommender
from nextstay.methods.ranking.metrics import demand
from nextstay.methods.ranking.ranker import Ranker

YEAR_DAYS = 364  # Whole weeks.
FEWEST_BOOKERS = 50  # A horizon with fewer says too little about the next.
SCORED_MEMBERS = 4000
FORECAST_WEIGHT = 0.6  # In the geometric mean. The ranker's own totals have the rest.
# The share, in logarithms, of each change that is expected to carry over into the coming horizon.
PACE_SHARE = 0.35  # Weekly bookers in the last quarter of a horizon, against the whole of it.
GROWTH_SHARE = 0.65  # The number of members. Those who joined lately book less than their number suggests.
TREND_SHARE = 0.3  # The latest forecast's error.
SEASON_SHARE = 0.5  # The error of a year ago, where there is no second year to confirm it.
LARGEST_CORRECTION = np.log(2)
LARGEST_SHIFT = 3.0


@dataclass(frozen=True)
class Level(Stored):
    """What is added to the ranker's two log-odds. No member's order of hotels depends on it."""

    activity: float = 0.0
    choice: float = 0.0

    def applied_to(self, ranker: Ranker) -> Ranker:
        return replace(
            ranker,
            activity=replace(ranker.activity, intercepts=ranker.activity.intercepts + self.activity),
            choice=replace(ranker.choice, intercepts=ranker.choice.intercepts + self.choice),
        )


def find_level(recommender: Recommender, members: Members) -> Level:
    """``members`` are a sample of everyone, in random order."""
    ranker, context = recommender.method, recommender.context
    if not isinstance(ranker, Ranker) or not ranker.hits_per_demand:
        return Level()
    history = History(members, context.horizon_days)
    if (forecast := history.forecast(context.day)) is None:
        return Level()
    log_odds = ranker.activity.predict(describe_members(members, context.day))
    rows = np.arange(min(len(members), SCORED_MEMBERS))
    lists = recommender.lists(members.take(rows), context.hotels.is_open(context.day), 10)
    member, score = lists.member[lists.rank <= 10], lists.score[lists.rank <= 10]
    choice = logit(np.minimum(score / expit(log_odds[member]), 1 - 1e-9))

    def totals(level: Level) -> Floats:
        """Bookers, and bookings in their lists."""
        chance = expit(log_odds + level.activity)
        return chance.sum() * np.array([1, chance[member] @ expit(choice + level.choice) / chance[rows].sum()])

    mean = (forecast * [1, ranker.hits_per_demand]) ** FORECAST_WEIGHT * totals(Level()) ** (1 - FORECAST_WEIGHT)
    bookers, hits = mean * history.correction(context.day)
    activity = _shift_to(bookers, lambda shift: totals(Level(shift))[0])
    return Level(activity, _shift_to(hits, lambda shift: totals(Level(activity, shift))[1]))


@dataclass(frozen=True)
class History:
    """Forecasts two totals for a horizon: the members who book, and their ``demand``."""

    members: Members
    horizon_days: int

    @cached_property
    def joined_day(self) -> Ints:
        """Per member. Someone who is not in the members table joins with their first booking."""
        members = self.members
        first = np.append(members.booked_day, UNKNOWN)[members.starts[:-1]]
        return np.where(members.is_listed | (members.counts == 0), UNKNOWN, first)

    @cached_property
    def owner_joined_day(self) -> Ints:
        return self.joined_day[self.members.owner]

    def totals(self, first_day: int, days: int) -> Floats:
        """Bookers and their demand in these days, among those who were members when the days began."""
        members, booked = self.members, self.members.booked_day
        is_counted = (booked >= first_day) & (booked < first_day + days) & (self.owner_joined_day < first_day)
        pairs = np.unique(members.owner[is_counted].astype(np.int64) * members.hotel_count + members.hotel[is_counted])
        _, hotels_booked = np.unique(pairs // members.hotel_count, return_counts=True)
        return np.array([len(hotels_booked), demand(hotels_booked).sum()])

    def forecast(self, day: int) -> Floats | None:
        """The last horizon's totals, moved by the recent pace and the growth in members. None with too few bookers."""
        first_day = day - self.horizon_days
        last = self.totals(first_day, self.horizon_days)
        if last[0] < FEWEST_BOOKERS:
            return None
        weekly = np.array([self.totals(start, 7)[0] for start in range(day - 7, min(first_day, day - 7) - 1, -7)])
        pace = (weekly[: max(2, len(weekly) // 4)].mean() + 1) / (weekly.mean() + 1)
        growth = (self.joined_day < day).sum() / (self.joined_day < first_day).sum()
        return last * pace**PACE_SHARE * growth**GROWTH_SHARE

    def correction(self, day: int) -> Floats:
        """Factors from the forecast's errors in earlier years, which show the season, or else from its latest."""
        year = YEAR_DAYS * -(-self.horizon_days // YEAR_DAYS)
        last_year, year_before = self._error(day - year), self._error(day - 2 * year)
        if last_year is None:
            latest = self._error(day - self.horizon_days)
            error = np.zeros(2) if latest is None else TREND_SHARE * latest
        elif year_before is None:
            error = SEASON_SHARE * last_year
        else:
            # As much as both years agree on, and less if they differ widely, as a boom in each is no season.
            agreed = np.median([np.zeros(2), last_year, year_before], axis=0)
            error = agreed * np.abs(agreed) / np.abs([last_year, year_before, np.full(2, 1e-9)]).max(axis=0)
        return np.exp(np.clip(error, -LARGEST_CORRECTION, LARGEST_CORRECTION))

    def _error(self, day: int) -> Floats | None:
        """ln(actual / forecast) for the horizon from ``day``. None unless the bookings cover the horizon before it."""
        is_covered = self.members.booked_day.min() <= day - 0.9 * self.horizon_days
        forecast = self.forecast(day) if is_covered else None
        return None if forecast is None else np.log((self.totals(day, self.horizon_days) + 1) / (forecast + 1))


def _shift_to(wanted: float, total: Callable[[float], float]) -> float:
    """The shift at which a rising ``total`` is the wanted one, or comes nearest to it."""
    wanted = np.clip(wanted, total(-LARGEST_SHIFT), total(LARGEST_SHIFT))
    return float(brentq(lambda shift: total(shift) - wanted, -LARGEST_SHIFT, LARGEST_SHIFT, xtol=1e-4))
