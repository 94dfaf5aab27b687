"""The ranker's features: one matrix over a block of candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextstay.methods.models.base import Model
from nextstay.methods.models.data import UNKNOWN, Bools, Floats, Ints, Members
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.ranking.affinity import PAIR_FEATURES, relate
from nextstay.methods.ranking.candidates import Candidates, draw
from nextstay.methods.ranking.facts import HALF_LIVES, HOTEL_FEATURES, HotelFacts
from nextstay.methods.search.features import SEARCH_FEATURES, describe_searches, search_activity

# Raise it when a feature changes its meaning, or Ranker its fields: filed rankers are then left unused.
FEATURES_VERSION = 1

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
# Like a source's score, more of these never counts against a hotel in the linear model. With little data that keeps
# it from setting near-twins against each other.
ONLY_HELP = {
    *(f"pair_{name}" for name in ("stays", "share_of_stays", "stays_lately", "stays_this_year", "days_as_guest")),
    *(f"pair_{name}" for name, family in PAIR_FEATURES.items() if family in ("distance", "transitions")),
    *(f"search_{name}" for name in SEARCH_FEATURES),
    *(f"{whose}_{name}" for whose in ("hotel", "everyone") for name in (*HALF_LIVES, "returning_members", "season")),
}
SOURCE_CONTEXT = {
    "recent_popular": "popularity",
    "most_popular": "popularity",
    "own_history": "history",
    "transitions": "transitions",
    "nearby": "distance",
    "content": "affinity",
    "regions": "regions",
    "cd": "regions",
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
    """What scores the members of one cluster."""

    models: dict[str, Model]
    facts: HotelFacts
    everyone_facts: HotelFacts


@dataclass(frozen=True)
class Described:
    candidates: Candidates
    features: Floats  # Rows × feature_families(sources).
    anchors: Ints  # See ``relate``.


def feature_families(sources: Sequence[str]) -> dict[str, str]:
    """Each feature's name, in the order of the columns, and the kind of context that it comes from."""
    return {
        **{source: SOURCE_CONTEXT.get(source, "collaborative") for source in sources},
        **{f"pair_{name}": family for name, family in PAIR_FEATURES.items()},
        **{f"search_{name}": "searches" for name in SEARCH_FEATURES},
        **{f"hotel_{name}": family for name, family in HOTEL_FEATURES.items()},
        **{f"everyone_{name}": HOTEL_FEATURES[name] for name in EVERYONE_FEATURES},
        **{f"member_{name}": "member" for name in MEMBER_FEATURES},
        "is_repeat": "member",
    }


def describe(
    members: Members, context: ModelContext, local: LocalModels, quotas: dict[str, int], allowed: Bools, repeats: int
) -> Described:
    """Draw candidates from the sources in ``quotas``, and work out their features."""
    models = [local.models[source] for source in quotas]
    candidates = draw(members, models, list(quotas.values()), allowed, repeats)
    pairs, anchors = relate(members, candidates, context, local.facts)
    of_hotels = [*local.facts.values.T, *map(local.everyone_facts.column, EVERYONE_FEATURES)]
    counts = np.bincount(candidates.member, minlength=len(members))
    # Each feature lies in one piece of memory, as the trees read it.
    features = [
        candidates.standardised.T,
        pairs.T,
        describe_searches(members, candidates.member, candidates.hotel, context.places, context.day).T,
        np.array(of_hotels).take(candidates.hotel, axis=1),
        describe_members(members, context.day).T.repeat(counts, axis=1),
        candidates.is_repeat[None],
    ]
    joined = np.empty((sum(map(len, features)), len(candidates.member)), np.float32)
    return Described(candidates, np.concatenate(features, out=joined).T, anchors)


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
