"""How each candidate relates to the member's own stays."""

import numpy as np
from numba import njit

from nextstay.geo import EARTH_RADIUS_KM, unit_vectors
from nextstay.methods.models.data import UNKNOWN, Floats, Ints, Members
from nextstay.methods.models.links import RECENT_STAYS
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.ranking.candidates import Candidates
from nextstay.methods.ranking.facts import HotelFacts

# Name -> the kind of context that it comes from. Each is 0 when its input is missing.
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
FARTHEST_KM = 20_100.0


def closeness(distance_km: float) -> float:
    return float(np.log((FARTHEST_KM + 0.1) / (distance_km + 0.1)))


def relate(members: Members, candidates: Candidates, context: ModelContext, facts: HotelFacts) -> tuple[Floats, Ints]:
    """Rows × PAIR_FEATURES, and rows × the two past hotels behind ``booked_together`` and ``closeness``."""
    hotels = context.hotels
    stays = (members.starts, members.hotel, (context.day - members.booked_day).astype(np.float64))
    features = np.zeros((len(candidates.member), PAIR_COUNT), np.float32)
    anchors = np.full((len(candidates.member), 2), UNKNOWN, np.int32)
    rows = np.searchsorted(candidates.member, np.arange(len(members) + 1))
    together = (facts.together.indptr, facts.together.indices, facts.together.data)
    _own_history(*stays, rows, candidates.hotel, members.hotel_count, *together, features, anchors)
    _likeness(
        *stays[:2],
        rows,
        candidates.hotel,
        unit_vectors(hotels.latitude, hotels.longitude) * EARTH_RADIUS_KM,
        np.column_stack([hotels.city, hotels.country, hotels.brand, hotels.segment]).astype(np.int32),
        np.column_stack([hotels.stars, np.log1p(hotels.price)]),
        features,
        anchors,
    )
    return features, anchors


@njit(cache=True)
def _own_history(
    starts: Ints,
    booked: Ints,
    age: Floats,
    rows: Ints,
    candidate: Ints,
    hotel_count: int,
    indptr: Ints,
    indices: Ints,
    shares: Floats,
    features: Floats,
    anchors: Ints,
) -> None:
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
                if own[0] == 0:
                    own[6] = age[stay]
                own[0] += 1
                own[2] += 0.5 ** (age[stay] / 20)
                own[3] += 0.5 ** (age[stay] / 180)
                own[4], own[5] = age[stay], end - 1 - stay
            if end - stay <= RECENT_STAYS:
                for link in range(indptr[hotel], indptr[hotel + 1]):
                    row = row_of[indices[link]]
                    if row >= rows[member] and shares[link] > features[row, 7]:
                        features[row, 7], anchors[row, 0] = shares[link], hotel
        for row in range(rows[member], rows[member + 1]):
            own = features[row]
            own[7] = np.sqrt(own[7])
            if own[0]:
                own[1] = own[0] / (end - first)
                own[6] -= own[4]
                for column in (0, 2, 3, 4, 5, 6):
                    own[column] = np.log1p(own[column])


@njit(cache=True)
def _likeness(
    starts: Ints,
    booked: Ints,
    rows: Ints,
    candidate: Ints,
    points: Floats,
    codes: Ints,
    levels: Floats,
    features: Floats,
    anchors: Ints,
) -> None:
    for member in range(len(starts) - 1):
        recent = booked[max(starts[member], starts[member + 1] - RECENT_STAYS) : starts[member + 1]]
        if not len(recent):
            continue
        weight = np.float32(1 / len(recent))
        for row in range(rows[member], rows[member + 1]):
            hotel, own, nearest = candidate[row], features[row], np.inf
            for past in recent:
                if past == hotel:
                    continue
                squared_km = 0.0
                for axis in range(3):
                    squared_km += (points[hotel, axis] - points[past, axis]) ** 2
                if not np.isnan(squared_km):
                    own[9] += weight / (1 + squared_km)
                    own[10] += weight / (1 + squared_km / 100**2)
                    if squared_km < nearest:
                        nearest, anchors[row, 1] = squared_km, past
                for kind in range(4):
                    if codes[hotel, kind] == codes[past, kind] and codes[past, kind] != UNKNOWN:
                        own[11 + kind] += weight
                for kind in range(2):
                    gap = levels[hotel, kind] - levels[past, kind]
                    if not np.isnan(gap):
                        own[15 + kind] += weight * abs(gap)
            if nearest < np.inf:
                own[8] = np.log((FARTHEST_KM + 0.1) / (np.sqrt(nearest) + 0.1))
