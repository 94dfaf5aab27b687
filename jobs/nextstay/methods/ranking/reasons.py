"""Choosing a reason for each listed hotel: of those that are true, the one that did most for its rank."""

import numpy as np

from nextstay.methods.models.data import UNKNOWN, Bools, Floats, Ints
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.ranking.affinity import closeness
from nextstay.methods.ranking.features import DescribedCandidates, LocalModels, feature_families

REASONS = (
    "booked_before",
    "viewed",
    "searched_place",
    "booked_together",
    "near_past_stay",
    "same_brand",
    "events_nearby",
    "popular_in_market",
    "popular",
    "new_opening",
    "discover",
)
NEAR_KM = 5  # What a guest would call close.
NEW_OPENING_DAYS = 180
POPULAR = np.log(0.2 + 0.8 * 1.5)  # Booked half as much again as the average hotel.


def choose_reasons(
    described: DescribedCandidates,
    rows: Ints,
    sources: list[str],
    pull: Floats,
    typical: Floats,
    context: ModelContext,
    local: LocalModels,
) -> tuple[Ints, Ints]:
    """Returns each row's reason as a position in REASONS, and the past hotel that it names, or UNKNOWN.

    A feature's effect is its ``pull`` times its distance from its ``typical`` value: see ``Ranker``.
    """
    families = feature_families(sources)
    features, hotel = described.features.T.take(rows, axis=1).T, described.candidates.hotel[rows]
    column = dict(zip(families, features.T, strict=True))
    together, nearest = described.anchors[rows].T

    def effect(*kinds: str) -> Floats:
        weights = (pull * [family in kinds for family in families.values()]).astype(np.float32)
        return np.einsum("ij,j->i", features, weights) - typical @ weights

    is_local = local.hotel_features is not local.everyone_features
    is_popular = column["hotel_popularity_year"] >= POPULAR
    opened_day = context.hotels.opened_day[hotel]
    popularity = np.maximum(effect("popularity", "season"), 1e-6)
    # Whether each reason is true, and its strength. The popularity reasons and the last two have a tiny positive
    # strength at least, so that they are chosen when no other feature raised the score.
    options: dict[str, tuple[Bools, Floats | float]] = {
        "booked_before": (described.candidates.is_repeat[rows], np.inf),
        "viewed": (column["search_viewed"] > 0, effect("searches")),
        "searched_place": (column["search_place_searched"] > 0, effect("searches")),
        "booked_together": (together != UNKNOWN, effect("collaborative", "transitions")),
        "near_past_stay": (column["pair_closeness"] >= closeness(NEAR_KM), effect("distance", "regions")),
        "same_brand": (column["pair_same_brand"] > 0, effect("affinity")),
        "events_nearby": (column["hotel_coming_events"] > 0, effect("events")),
        "popular_in_market": (is_popular & is_local, popularity),
        "popular": (column["everyone_popularity_year"] >= POPULAR, popularity),
        "new_opening": ((opened_day != UNKNOWN) & (opened_day > context.day - NEW_OPENING_DAYS), 1e-7),
        "discover": (np.ones(len(rows), bool), 1e-8),
    }
    reason = np.argmax([np.where(*options[name], -np.inf) for name in REASONS], axis=0)
    names_hotel = [reason == REASONS.index("booked_together"), reason == REASONS.index("near_past_stay")]
    return reason, np.select(names_hotel, [together, nearest], UNKNOWN)
