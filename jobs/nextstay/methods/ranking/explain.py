"""What lies behind the score of one member and hotel."""

from dataclasses import dataclass

import numpy as np

from nextstay.methods.models.data import Members
from nextstay.methods.ranking.features import describe, feature_families
from nextstay.methods.ranking.lists import Recommender, source_quotas
from nextstay.methods.ranking.ranker import Ranker


@dataclass(frozen=True)
class ScoreParts:
    # By model: standard deviations above the mean of its scores for the hotels that are new to the member.
    model_scores: dict[str, float]
    # By family of features: the ranker's odds for the hotel, as a multiple of what they would be if it had the
    # values of the member's other candidates in that family. Empty without a ranker.
    factors: dict[str, float]


def score_parts(recommender: Recommender, member: Members, hotel: int, depth: int) -> ScoreParts:
    method, context = recommender.method, recommender.context
    local = recommender.local_models(int(member.cluster[0]))
    quotas = source_quotas(method.sources, recommender.candidates_per_source, depth)
    is_chosen = np.arange(member.hotel_count) == hotel
    own = describe(member, context, local, quotas, is_chosen, depth)
    factors = {}
    if isinstance(method, Ranker) and (is_other := context.hotels.is_open(context.day) & ~is_chosen).any():
        others = describe(member, context, local, quotas, is_other, depth).features
        # Whether the hotel is a past one is filed with the member's own features, but belongs to their history.
        families = np.array(list((feature_families(list(quotas)) | {"is_repeat": "history"}).values()))
        for family in sorted(set(families.tolist()) - {"member"}):
            swapped = np.where(families == family, others, own.features)
            log_odds = method.choice.predict(own.features)[0] - method.choice.predict(swapped).mean()
            factors[family] = float(np.exp(log_odds))
    return ScoreParts(dict(zip(quotas, own.candidates.standardised[0].tolist(), strict=True)), factors)
