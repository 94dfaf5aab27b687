"""The ranker's features: one matrix over a block of candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextstay.methods.models.base import Model
from nextstay.methods.models.data import UNKNOWN, Bools, Floats, Ints, Members
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.ranking.affinity import PAIR_FEATURES, pair_features
from nextstay.methods.ranking.candidates import Candidates, draw
from nextstay.methods.ranking.hotel_features import HALF_LIVES, HOTEL_FEATURES, HotelFeatures
from nextstay.methods.search.features import SEARCH_FEATURES, describe_searches, search_activity

# Raise this when a feature changes its meaning or ``Ranker`` changes its fields, so that stored rankers are not used.
FEATURES_VERSION = 3

FALLBACK = "recent_popular"  # Always the first source: it fills any list.
MEMBER_FEATURES = [
    "stay_count",
    "days_since_booking",
    "days_as_member",
    "bookings_lately",
    "variety",
    "searches_lately",
    "has_stay_coming",
]
EVERYONE_FEATURES = ["popularity_month", "popularity_year", "return_rate"]
# The linear model gives these features, and the sources' scores, no negative weights. With little data, it could
# otherwise give large opposite weights to features that are nearly the same.
NON_NEGATIVE_FEATURES = {
    *(f"pair_{name}" for name in ("stays", "share_of_stays", "stays_lately", "stays_this_year", "days_as_guest")),
    *(f"pair_{name}" for name, family in PAIR_FEATURES.items() if family in ("distance", "transitions")),
    *(f"search_{name}" for name in SEARCH_FEATURES),
    *(f"{whose}_{name}" for whose in ("hotel", "everyone") for name in (*HALF_LIVES, "returning_members", "season")),
}
SOURCE_FAMILIES = {
    "recent_popular": "popularity",
    "most_popular": "popularity",
    "own_history": "history",
    "trend": "history",
    "transitions": "transitions",
    "nearby": "distance",
    "home": "home",
    "content": "affinity",
    "regions": "regions",
    "cd": "regions",
    "shared_words": "reviews",
    "ctr": "reviews",
    "ctrk": "reviews",
    "ctrk_plus": "reviews",
    "event_tastes": "events",
    "mfev": "events",
    "coawilda": "reviews",
    "search_factors": "searches",
    "search_affinity": "searches",
}


@dataclass(frozen=True)
class LocalModels:
    """The models of one cluster, with the hotels' features in that cluster and among everyone."""

    models: dict[str, Model]
    hotel_features: HotelFeatures
    everyone_features: HotelFeatures


@dataclass(frozen=True)
class DescribedCandidates:
    """Candidates with their features."""

    candidates: Candidates
    features: Floats  # Rows × feature_families(sources).
    anchors: Ints  # Rows × 2: the past hotels that a reason can name. See ``pair_features``.


def feature_families(sources: Sequence[str]) -> dict[str, str]:
    """Returns each feature's name and family, in the order of the columns. Reasons are chosen by family."""
    return {
        **{source: SOURCE_FAMILIES.get(source, "collaborative") for source in sources},
        **{f"pair_{name}": family for name, family in PAIR_FEATURES.items()},
        **{f"search_{name}": "searches" for name in SEARCH_FEATURES},
        **{f"hotel_{name}": family for name, family in HOTEL_FEATURES.items()},
        **{f"everyone_{name}": HOTEL_FEATURES[name] for name in EVERYONE_FEATURES},
        **{f"member_{name}": "member" for name in MEMBER_FEATURES},
        "is_repeat": "member",
    }


def describe(
    members: Members, context: ModelContext, local: LocalModels, quotas: dict[str, int], allowed: Bools, repeats: int
) -> DescribedCandidates:
    """Draw candidates from the sources in ``quotas``, and work out their features."""
    models = [local.models[source] for source in quotas]
    candidates = draw(members, models, list(quotas.values()), allowed, repeats)
    pairs, anchors = pair_features(members, candidates, context, local.hotel_features)
    of_hotels = [*local.hotel_features.values.T, *map(local.everyone_features.column, EVERYONE_FEATURES)]
    counts = np.bincount(candidates.member, minlength=len(members))
    # Each feature is contiguous in memory, which is how the trees read it.
    features = [
        candidates.standardised.T,
        pairs.T,
        describe_searches(members, candidates.member, candidates.hotel, context.places, context.day).T,
        np.array(of_hotels).take(candidates.hotel, axis=1),
        describe_members(members, context.day).T.repeat(counts, axis=1),
        candidates.is_repeat[None],
    ]
    joined = np.empty((sum(map(len, features)), len(candidates.member)), np.float32)
    return DescribedCandidates(candidates, np.concatenate(features, out=joined).T, anchors)


def describe_members(members: Members, day: int) -> Floats:
    """Members × MEMBER_FEATURES. All are 0 for a member with no stays or searches."""
    age = day - members.booked_day
    has_stays = members.counts > 0
    newest, oldest = np.zeros((2, len(members)))
    newest[has_stays] = age[members.starts[1:][has_stays] - 1]
    oldest[has_stays] = age[members.starts[:-1][has_stays]]
    lately = np.bincount(members.owner, 0.5 ** (age / 60), len(members))
    is_coming = (members.check_in_day != UNKNOWN) & (members.check_in_day >= day)
    columns = [
        *np.log1p([members.counts, newest, oldest, lately]),
        np.diff(members.matrix.indptr) / np.maximum(members.counts, 1),
        search_activity(members, day),
        np.bincount(members.owner, is_coming, len(members)) > 0,
    ]
    return np.column_stack(columns).astype(np.float32)
