"""How each candidate relates to the member's own stays."""

from typing import NamedTuple

import numpy as np
from numba import njit

from nextstay.geo import EARTH_RADIUS_KM, unit_vectors
from nextstay.methods.models.data import UNKNOWN, Floats, Ints, Members
from nextstay.methods.models.links import RECENT_STAYS
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.sparse import CsrParts
from nextstay.methods.ranking.candidates import Candidates
from nextstay.methods.ranking.hotel_features import HotelFeatures

# Each feature's name and family, in the order of the columns. A feature is 0 when its input is missing.
PAIR_FEATURES = {
    "stays": "history",
    "share_of_stays": "history",
    "stays_lately": "history",
    "stays_this_year": "history",
    "days_since_stay": "history",
    "stays_since_stay": "history",
    "days_as_guest": "history",
    "booked_together": "transitions",
    "closeness": "distance",
    "share_within_1_km": "distance",
    "share_within_100_km": "distance",
    "same_city": "distance",
    "same_country": "distance",
    "same_brand": "affinity",
    "same_segment": "affinity",
    "stars_gap": "affinity",
    "price_gap": "affinity",
}
PAIR_COUNT = len(PAIR_FEATURES)
# The same features as column numbers, which a kernel can use.
STAYS, SHARE_OF_STAYS, STAYS_LATELY, STAYS_THIS_YEAR, DAYS_SINCE_STAY, STAYS_SINCE_STAY, DAYS_AS_GUEST = range(7)
BOOKED_TOGETHER, CLOSENESS, SHARE_WITHIN_1_KM, SHARE_WITHIN_100_KM = range(7, 11)
SAME_CITY, SAME_COUNTRY, SAME_BRAND, SAME_SEGMENT, STARS_GAP, PRICE_GAP = range(11, PAIR_COUNT)
FARTHEST_KM = 20_100.0


class StayArrays(NamedTuple):
    starts: Ints  # Member ``m`` has the stays ``starts[m]:starts[m + 1]``, oldest first.
    hotel: Ints  # Per stay.
    age_days: Floats  # Per stay: the days since it was booked.


class PairRows(NamedTuple):
    """One row per member and candidate. The kernels fill in ``features`` and ``anchors``."""

    starts: Ints  # Member ``m`` has the rows ``starts[m]:starts[m + 1]``.
    hotel: Ints  # Per row.
    features: Floats  # Rows × PAIR_FEATURES.
    anchors: Ints  # Rows × 2: the past hotels behind ``booked_together`` and ``closeness``, or UNKNOWN.


class HotelAttributes(NamedTuple):
    points: Floats  # Hotels × 3: kilometres from the centre of the Earth, or NaN.
    codes: Ints  # Hotels × (city, country, brand, segment).
    levels: Floats  # Hotels × (stars, logarithm of the price).


def closeness(distance_km: float) -> float:
    return float(np.log((FARTHEST_KM + 0.1) / (distance_km + 0.1)))


def pair_features(
    members: Members, candidates: Candidates, context: ModelContext, hotel_features: HotelFeatures
) -> tuple[Floats, Ints]:
    """Returns candidates × PAIR_FEATURES, and the two past hotels behind ``booked_together`` and ``closeness``."""
    hotels = context.hotels
    stays = StayArrays(members.starts, members.hotel, (context.day - members.booked_day).astype(np.float64))
    features = np.zeros((len(candidates.member), PAIR_COUNT), np.float32)
    anchors = np.full((len(candidates.member), 2), UNKNOWN, np.int32)
    rows = np.searchsorted(candidates.member, np.arange(len(members) + 1))
    pairs = PairRows(rows, candidates.hotel, features, anchors)
    attributes = HotelAttributes(
        points=unit_vectors(hotels.latitude, hotels.longitude) * EARTH_RADIUS_KM,
        codes=np.column_stack([hotels.city, hotels.country, hotels.brand, hotels.segment]).astype(np.int32),
        levels=np.column_stack([hotels.stars, np.log1p(hotels.price)]).astype(np.float32),
    )
    together = (hotel_features.together.indptr, hotel_features.together.indices, hotel_features.together.data)
    _own_history(stays, together, members.hotel_count, pairs)
    _likeness(stays, attributes, pairs, np.diff(rows).max(initial=0))
    return features, anchors


@njit(cache=True, nogil=True)
def _own_history(stays: StayArrays, together: CsrParts, hotel_count: int, pairs: PairRows) -> None:
    """Fills in the features from ``stays`` to ``booked_together``, which come from the member's own bookings.

    Counts and days are stored as ln(1 + x). A stay's weight halves every 20 days in ``stays_lately``, and every 180 in
    ``stays_this_year``. ``booked_together`` is the square root of the largest entry of ``together`` (hotels × hotels)
    from one of the member's recent hotels to the candidate.
    """
    starts, booked, age = stays
    indptr, indices, shares = together
    rows, candidate, features, anchors = pairs
    row_of = np.full(hotel_count, -1)
    for member in range(len(starts) - 1):
        first, end = starts[member], starts[member + 1]
        for row in range(rows[member], rows[member + 1]):
            row_of[candidate[row]] = row
        for stay in range(first, end):
            hotel = booked[stay]
            row = row_of[hotel]
            if row >= rows[member]:
                own = features[row]
                if own[STAYS] == 0:
                    own[DAYS_AS_GUEST] = age[stay]
                own[STAYS] += 1
                own[STAYS_LATELY] += 0.5 ** (age[stay] / 20)
                own[STAYS_THIS_YEAR] += 0.5 ** (age[stay] / 180)
                own[DAYS_SINCE_STAY], own[STAYS_SINCE_STAY] = age[stay], end - 1 - stay
            if end - stay <= RECENT_STAYS:
                for link in range(indptr[hotel], indptr[hotel + 1]):
                    row = row_of[indices[link]]
                    if row >= rows[member] and shares[link] > features[row, BOOKED_TOGETHER]:
                        features[row, BOOKED_TOGETHER], anchors[row, 0] = shares[link], hotel
        for row in range(rows[member], rows[member + 1]):
            own = features[row]
            own[BOOKED_TOGETHER] = np.sqrt(own[BOOKED_TOGETHER])
            if own[STAYS]:
                own[SHARE_OF_STAYS] = own[STAYS] / (end - first)
                own[DAYS_AS_GUEST] -= own[DAYS_SINCE_STAY]
                for column in (STAYS, STAYS_LATELY, STAYS_THIS_YEAR, DAYS_SINCE_STAY, STAYS_SINCE_STAY, DAYS_AS_GUEST):
                    own[column] = np.log1p(own[column])


@njit(cache=True, nogil=True, error_model="numpy")
def _likeness(stays: StayArrays, attributes: HotelAttributes, pairs: PairRows, most: int) -> None:
    """Fills in the features from ``closeness`` on, which compare a candidate with the member's other recent hotels.

    ``closeness`` is that of the nearest one. The others are means over the recent stays: of 1 / (1 + (km / r)²) for a
    radius r of 1 or 100 km, of having the same code, and of the absolute difference in stars or log price.

    A member's candidates are copied side by side, so that the loops over them compile to vector instructions.
    ``most`` is the largest number of them.
    """
    starts, booked, _ = stays
    points, codes, levels = attributes
    rows, candidate, features, anchors = pairs
    own_points, own_codes, own_levels = (
        np.empty((3, most)),
        np.empty((4, most), np.int32),
        np.empty((2, most), np.float32),
    )
    sums, weights, nearest = (
        np.empty((PAIR_COUNT, most), np.float32),
        np.empty(most, np.float32),
        np.empty(most, np.float32),
    )
    anchor, zero, one = np.empty(most, np.int32), np.float32(0), np.float32(1)
    for member in range(len(starts) - 1):
        recent = booked[max(starts[member], starts[member + 1] - RECENT_STAYS) : starts[member + 1]]
        first, hotels = rows[member], candidate[rows[member] : rows[member + 1]]
        if not len(recent):
            continue
        for row, hotel in enumerate(hotels):
            nearest[row], anchor[row] = np.inf, UNKNOWN
            for axis in range(3):
                own_points[axis, row] = points[hotel, axis]
            for kind in range(4):
                own_codes[kind, row] = codes[hotel, kind]
            for kind in range(2):
                own_levels[kind, row] = levels[hotel, kind]
            for column in range(SHARE_WITHIN_1_KM, PAIR_COUNT):
                sums[column, row] = 0
        share = np.float32(1 / len(recent))
        for past in recent:
            x, y, z = points[past, 0], points[past, 1], points[past, 2]
            for row in range(len(hotels)):
                weights[row] = share if hotels[row] != past else zero
            for row in range(len(hotels)):
                km2 = np.float32(
                    (own_points[0, row] - x) ** 2 + (own_points[1, row] - y) ** 2 + (own_points[2, row] - z) ** 2
                )
                km2 = km2 if (km2 >= 0) & (weights[row] > 0) else np.float32(np.inf)  # Not NaN, nor the hotel itself.
                sums[SHARE_WITHIN_1_KM, row] += share / (one + km2)
                sums[SHARE_WITHIN_100_KM, row] += share / (one + km2 * np.float32(100**-2))
                anchor[row] = past if km2 < nearest[row] else anchor[row]
                nearest[row] = km2 if km2 < nearest[row] else nearest[row]
            for kind in range(4):
                code = codes[past, kind]
                if code != UNKNOWN:
                    for row in range(len(hotels)):
                        sums[SAME_CITY + kind, row] += weights[row] * np.float32(own_codes[kind, row] == code)
            for kind in range(2):
                level = levels[past, kind]
                for row in range(len(hotels)):
                    gap = abs(own_levels[kind, row] - level)
                    gap = gap if gap >= 0 else zero
                    sums[STARS_GAP + kind, row] += weights[row] * gap
        for row in range(len(hotels)):
            for column in range(SHARE_WITHIN_1_KM, PAIR_COUNT):
                features[first + row, column] = sums[column, row]
            if anchor[row] != UNKNOWN:
                anchors[first + row, 1] = anchor[row]
                features[first + row, CLOSENESS] = np.log(
                    np.float32((FARTHEST_KM + 0.1) / (np.sqrt(nearest[row]) + 0.1))
                )
