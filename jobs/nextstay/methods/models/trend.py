"""The simple forecast that follows the last few weeks: fading popularity, plus a member's own hotels."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix, identity

from nextstay.methods.models.base import Model
from nextstay.methods.models.data import Floats, Members
from nextstay.methods.models.histories import days_before_latest, decay
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.scores import Scores
from nextstay.settings import Settings

HALF_LIVES = (7, 30, 120, 480)
OWN_HALF_LIFE_DAYS = 180
# Each window's days, and its fewest bookings. After a lull it reaches further back, as a handful would decide by luck.
WINDOWS = ((14, 100), (28, 200), (56, 400))
JUDGES_PER_WINDOW = 5000
ROUNDS = 50


class Evidence(NamedTuple):
    """One row per member and hotel booked in a window, with what was known on the window's first day."""

    popularity: Floats  # Rows × the hotel's share of bookings at each of HALF_LIVES, and then an equal share.
    own_share: Floats  # Of the member's stays.
    past_popularity: Floats  # As ``popularity``, summed over the member's past hotels.
    weight: Floats


@dataclass(frozen=True)
class Trend(Model):
    """A member returns to one of their hotels with the chance ``repeat_share``, and otherwise follows the crowd.

    That chance and the mix of half-lives are those that best foretold the bookings of the last few weeks.
    """

    name = "trend"

    shares: Floats
    half_life_weights: Floats
    repeat_share: float
    # The part of its popularity that a member's past hotel keeps. It is under 1 where guests avoid returning.
    kept_by_past: float

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        windows = [_evidence(members, day) for day in first_days(members, context.day)]
        weights, repeat_share, kept = np.full(len(HALF_LIVES) + 1, 1 / (len(HALF_LIVES) + 1)), 0.5, 1.0
        if windows:
            weights, repeat_share, kept = fit_mixture(Evidence(*map(np.concatenate, zip(*windows, strict=True))))
        return cls((_popularity(members, context.day) @ weights).astype(np.float32), weights, repeat_share, kept)

    def rate(self, members: Members) -> Scores:
        own, crowd = _own_shares(members), (1 - self.repeat_share) * self.shares
        own.data = self.repeat_share * own.data - (1 - self.kept_by_past) * crowd[own.indices]
        everyone = Scores.of_rows(crowd[None], np.zeros(len(members), np.int64))
        return everyone.plus(own, identity(members.hotel_count, np.float32, "csr"))


def first_days(members: Members, day: int) -> list[int]:
    """Of the windows that end on ``day``. The oldest third of the bookings is always left to forecast from."""
    booked = np.sort(members.booked_day)
    if not len(booked):
        return []
    firsts = (max(min(day - days, booked[-least:][0]), booked[len(booked) // 3]) for days, least in WINDOWS)
    return [int(first) for first in firsts if booked[0] < first <= booked[-1]]


def fit_mixture(evidence: Evidence) -> tuple[Floats, float, float]:
    """Returns the likeliest weights of the popularities, ``repeat_share`` and ``kept_by_past``.

    It is expectation-maximisation. Each estimate starts with about one made-up booking, so none reaches 0 or 1.
    """
    popularity, own_share, past_popularity, weight = evidence
    has_stays = past_popularity[:, -1] > 0
    weights, repeat_share = np.full(popularity.shape[1], 1 / popularity.shape[1]), 0.5
    for _ in range(ROUNDS):
        by_crowd = popularity * weights * (1 - repeat_share * has_stays)[:, None]
        by_habit = repeat_share * own_share
        credit = weight / (by_crowd.sum(axis=1) + by_habit)
        counts = credit @ by_crowd + 1
        weights, repeat_share = counts / counts.sum(), float((credit @ by_habit + 0.5) / (weight @ has_stays + 1))
    repeats, by_chance = weight @ (own_share > 0), weight @ past_popularity @ weights
    return weights, repeat_share, float(min(1, (repeats + 1) / (by_chance + 1)))


def _evidence(members: Members, day: int) -> Evidence:
    is_later = members.booked_day >= day
    bookers = np.unique(members.owner[is_later])
    judges = members.take(bookers[np.argsort(members.key[bookers], kind="stable")[:JUDGES_PER_WINDOW]])
    member, hotel = judges.keep_stays(judges.booked_day >= day).matrix.nonzero()
    popularity, own = _popularity(members, day), _own_shares(judges.before(day))
    # Lists are judged member by member, so someone who books fifty hotels must not drown out fifty others.
    weight = 1 / np.sqrt(np.bincount(member)[member])
    return Evidence(
        popularity[hotel], np.asarray(own[member, hotel]).ravel(), (own.sign() @ popularity)[member], weight
    )


def _popularity(members: Members, day: int) -> Floats:
    """Hotels × the shares of the bookings before ``day`` at each half-life, and then an equal share for all.

    The equal share explains a hotel's first booking, which would otherwise count against the short half-lives.
    """
    is_known = members.booked_day < day
    hotel, age = members.hotel[is_known], day - members.booked_day[is_known]
    ages = np.arange(age.max(initial=0) + 1)
    counts = [np.bincount(hotel, decay(ages, days)[age], members.hotel_count) for days in HALF_LIVES]
    return np.column_stack([each / (each.sum() or 1) for each in (*counts, np.ones(members.hotel_count))])


def _own_shares(members: Members) -> csr_matrix:
    """Members × hotels: each member's shares of stays, in which recent ones count more."""
    weights = decay(days_before_latest(members), OWN_HALF_LIFE_DAYS)
    shares = (weights / np.bincount(members.owner, weights)[members.owner]).astype(np.float32)
    return csr_matrix((shares, (members.owner, members.hotel)), shape=(len(members), members.hotel_count))
