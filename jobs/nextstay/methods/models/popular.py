"""Models that count bookings: the two baselines, and MostPop by profile."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, diags, identity

from nextstay.methods.models.base import Model
from nextstay.methods.models.data import Floats, Ints, Members
from nextstay.methods.models.histories import decay
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.scores import Scores
from nextstay.methods.models.sparse import add_product, parts
from nextstay.settings import Settings


def booking_shares(members: Members, day: int, half_life_days: float) -> Floats:
    """Each hotel's share of the bookings, in which recent ones count more."""
    counts = np.bincount(members.hotel, decay(day - members.booked_day, half_life_days), members.hotel_count)
    return (counts / (counts.sum() or 1)).astype(np.float32)


@dataclass(frozen=True)
class RecentPopular(Model):
    """The same list for everyone."""

    name = "recent_popular"

    shares: Floats

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        return cls(booking_shares(members, context.day, settings.models.recent_popular.half_life_days))

    def rate(self, members: Members) -> Scores:
        return Scores.of_rows(self.shares[None], np.zeros(len(members), np.int64))


@dataclass(frozen=True)
class OwnHistory(RecentPopular):
    """A member's own hotels, the most booked first, and then the recently popular ones, which also break ties."""

    name = "own_history"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        return cls(booking_shares(members, context.day, settings.models.own_history.half_life_days))

    def rate(self, members: Members) -> Scores:
        # A share can reach 1, and must not outweigh a stay.
        return super().rate(members).plus(2 * members.matrix, identity(members.hotel_count, np.float32, "csr"))


@dataclass(frozen=True)
class MostPopular(Model):
    """The chance that a booking by someone of this country, gender and age band is at each hotel.

    A profile's counts are smoothed towards those of the next wider one: without the age, without the gender, everyone.
    """

    name = "most_popular"

    shares: Floats  # Of everyone.
    profiles: Ints  # The sorted keys of all profiles, from the country alone to all three traits.
    own_part: csr_matrix  # Profiles × hotels: bookings / (the profile's bookings + smoothing). One more row is empty.
    backoff: Floats  # Per row of ``own_part``: the weight of the next wider profile.

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.models.most_popular
        keys = _profile_keys(members)
        profiles, rows = np.unique(keys, return_inverse=True)
        weights = decay(context.day - members.booked_day, config.half_life_days)
        stays = (rows.reshape(keys.shape)[:, members.owner].ravel(), np.tile(members.hotel, len(keys)))
        counts = csr_matrix((np.tile(weights, len(keys)), stays), shape=(len(profiles) + 1, members.hotel_count))
        scale = 1 / (counts.sum(axis=1).A1 + config.smoothing)
        return cls(
            shares=booking_shares(members, context.day, config.half_life_days),
            profiles=profiles,
            own_part=csr_matrix(diags(scale) @ counts, dtype=np.float32),
            backoff=(config.smoothing * scale).astype(np.float32),
        )

    def rate(self, members: Members) -> Scores:
        keys = _profile_keys(members)
        _, first, position = np.unique(keys[-1], return_index=True, return_inverse=True)
        scores, each = np.tile(self.shares, (len(first), 1)), np.arange(len(first) + 1)
        for key in keys[:, first]:
            rows = np.where(np.isin(key, self.profiles), np.searchsorted(self.profiles, key), len(self.profiles))
            scores *= self.backoff[rows, None]
            chosen = csr_matrix((np.ones(len(rows)), rows, each), shape=(len(rows), len(self.backoff)))
            add_product(parts(chosen), parts(self.own_part), scores)
        return Scores.of_rows(scores, position)


def _profile_keys(members: Members) -> Ints:
    """3 × members: hashes of the country, of that and the gender, and of those and the age band."""
    keys = [np.zeros(len(members), np.uint64)]
    for width, trait in enumerate((members.country, members.gender, members.age_band), start=1):
        mixed = (keys[-1] + trait.astype(np.uint64) + np.uint64(width << 32)) * np.uint64(0x9E3779B97F4A7C15)
        keys.append(mixed ^ (mixed >> np.uint64(29)))
    return np.array(keys[1:])
