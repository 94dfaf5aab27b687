"""Views of members' stays that several models learn from."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import Floats, Ints, Members

# An agency's account would otherwise outweigh thousands of travellers, and link every hotel to every other.
MAX_STAYS = 500


def later_stays(members: Members) -> Ints:
    """For each stay, how many the member booked after it."""
    return members.starts[members.owner + 1] - 1 - np.arange(len(members.hotel))


def recency_weights(later: Ints) -> Floats:
    """The weight of a stay after which the member booked ``later`` more: 1 for the latest, and less for older ones."""
    return (1 / np.sqrt(1 + later)).astype(np.float32)


def latest_stays(members: Members) -> Members:
    """The same members, each with at most ``MAX_STAYS``."""
    if members.counts.max(initial=0) <= MAX_STAYS:
        return members
    return members.keep_stays(later_stays(members) < MAX_STAYS)


def training_set(members: Members) -> tuple[Ints, Members]:
    """Returns the hotels that have bookings, and the members who have any, with their latest stays.

    In those stays, a hotel is a position among the returned hotels.
    """
    members = latest_stays(members.take(np.flatnonzero(members.counts)))
    is_booked = np.bincount(members.hotel, minlength=members.hotel_count) > 0
    hotels = np.flatnonzero(is_booked)
    position = np.cumsum(is_booked, dtype=np.int32) - 1
    return hotels, replace(members, hotel_count=len(hotels), hotel=position[members.hotel])


def hotel_sets(members: Members) -> csr_matrix:
    """Members × hotels: 1 where the member has stayed."""
    return members.matrix.sign()


def damped_stays(members: Members) -> csr_matrix:
    """Members × hotels: 1 for one stay, 2 for three, 3 for seven."""
    return members.matrix.log1p() / np.float32(np.log(2))


def decay(age_days: Ints, half_life_days: float) -> Floats:
    # The floor keeps a very old stay above no stay in float32.
    return 0.5 ** np.minimum(age_days / half_life_days, 60)


def days_before_latest(members: Members) -> Ints:
    """How long before its member's latest booking each stay was booked."""
    return members.booked_day[members.starts[members.owner + 1] - 1] - members.booked_day


def same_sets(sets: csr_matrix) -> tuple[Ints, Ints]:
    """The first row of each distinct set of columns, and each row's position among those."""
    # Sums of random 64-bit numbers, which wrap around. Two of a million sets collide once in 30 million runs.
    codes = np.random.default_rng(0).integers(0, 2**64, sets.shape[1], np.uint64)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(codes[sets.indices])])
    _, first, position = np.unique(np.diff(totals[sets.indptr]), return_index=True, return_inverse=True)
    return first, position
