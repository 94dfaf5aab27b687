"""The ranker's features from searches: how recently a member searched for a hotel or its place without booking."""

import numpy as np

from nextstay.methods.models.context.places import Places
from nextstay.methods.models.data import UNKNOWN, Floats, Ints, Members, Searches
from nextstay.methods.models.searching import open_searches

# Each counts searches that no booking has followed: a weight of 4 for yesterday's, halved every so many days.
# Name -> what was searched for, and the half-life. Each is 0 if, and only if, there is no such search.
SEARCH_FEATURES = {
    "viewed_lately": ("hotel", 3),
    "viewed": ("hotel", 30),
    "place_searched_lately": ("place", 3),
    "place_searched": ("place", 30),
    "neighbour_viewed": ("neighbour", 7),
}
OLDEST_DAYS = 60


def describe_searches(members: Members, member: Ints, hotel: Ints, places: Places, day: int) -> Floats:
    """Rows × SEARCH_FEATURES, for these pairs of a member and a hotel."""
    features = np.zeros((len(member), len(SEARCH_FEATURES)), np.float32, order="F")
    searches = open_searches(members, day - OLDEST_DAYS)
    if not len(searches):
        return features
    rows = np.flatnonzero(np.bincount(searches.member, minlength=len(members))[member])
    is_look, hotel_places = searches.place < members.hotel_count, places.of_hotel[:, hotel[rows]]
    looks = searches.where(is_look)
    # The searches of each kind, and the candidates' places that they can match.
    kinds = {
        "hotel": (looks, hotel_places[:1]),
        "place": (searches.where(~is_look), hotel_places[1:]),
        "neighbour": (Searches(looks.member, places.scope[looks.place], looks.second), hotel_places[1:]),
    }
    for column, (kind, half_life_days) in enumerate(SEARCH_FEATURES.values()):
        made, matched = kinds[kind]
        # A search for a region says less of each of its hotels than one for a city.
        weight = 4 * 0.5 ** ((day - 1 - made.day) / half_life_days) / np.maximum(places.level(made.place), 1) ** 2
        pairs, pair = np.unique(made.member * len(places) + made.place, return_inverse=True)
        wanted = member[rows].astype(np.int64) * len(places) + matched
        position = pairs.searchsorted(wanted)
        is_found = (np.append(pairs, UNKNOWN)[position] == wanted) & (matched != UNKNOWN)
        features[rows, column] = np.log1p((np.bincount(pair, weight, len(pairs) + 1)[position] * is_found).sum(axis=0))
    return features


def search_activity(members: Members, day: int) -> Floats:
    """Per member: how much they have searched of late without booking."""
    searches = open_searches(members, day - OLDEST_DAYS)
    return np.log1p(np.bincount(searches.member, 4 * 0.5 ** ((day - 1 - searches.day) / 7), len(members)))
