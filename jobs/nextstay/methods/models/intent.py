"""Kinds of trip, which the thesis calls intents. BPRx3 draws negatives from the hotels booked for the same kind."""

import numpy as np

from nextstay.methods.models.data import UNKNOWN, Ints, Members, month_of, starts_of

LEAD_DAYS = [3, 14, 60]  # Where the bands of days from booking to arrival meet.
RADIX = 16  # Above every feature's largest bucket.


def intent_features(members: Members) -> list[Ints]:
    """A bucket for each stay and feature, with 0 for unknown. The features that say most about intent come first."""
    has_arrival = members.check_in_day != UNKNOWN
    party = np.select([members.children > 0, members.adults > 1, members.adults == 1], [3, 2, 1])
    days_to_saturday = (2 - members.check_in_day) % 7  # Day 2 was a Saturday.
    weekend = np.where(has_arrival & (members.nights != UNKNOWN), 1 + (days_to_saturday < members.nights), 0)
    lead = np.where(has_arrival, 1 + np.digitize(members.check_in_day - members.booked_day, LEAD_DAYS), 0)
    return [party, weekend, lead, 1 + month_of(members.stay_day)]


def intent_pools(members: Members, min_stays: int) -> tuple[Ints, Ints, Ints]:
    """Returns the stays' hotels sorted by kind of trip and, per stay, the start and size of its kind among them.

    A kind with fewer than ``min_stays`` drops its last features until it has enough. The sort order keeps such a wider
    kind contiguous too, so one array serves all kinds.
    """
    features = intent_features(members)
    kind = np.ravel_multi_index(features, [RADIX] * len(features)).astype(np.uint16)
    starts = starts_of(np.bincount(kind, minlength=RADIX ** len(features)))
    start, size = np.zeros(len(kind), np.int64), np.full(len(kind), len(kind))
    for dropped in reversed(range(len(features))):
        span = RADIX**dropped
        first = kind.astype(np.int64) // span * span
        count = starts[first + span] - starts[first]
        start, size = np.where(count >= min_stays, starts[first], start), np.where(count >= min_stays, count, size)
    pool = members.hotel[np.argsort(kind, kind="stable")]
    return pool.astype(np.uint32), start.astype(np.uint32), size.astype(np.uint32)
