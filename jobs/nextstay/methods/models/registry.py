"""Every model by name. One that is added here is trained, backtested and put through the shared test suite."""

from nextstay.methods.models.base import Model
from nextstay.methods.models.bpr import BPR, BPRx3
from nextstay.methods.models.content import Content
from nextstay.methods.models.cross_domain import CrossDomain, Regions
from nextstay.methods.models.ctr import CTR, CTRk, CTRkPlus
from nextstay.methods.models.home import Home
from nextstay.methods.models.item_weights import Ease, KnnItems
from nextstay.methods.models.knn_members import KnnMembers
from nextstay.methods.models.likeness import Likeness
from nextstay.methods.models.links import Nearby, SharedWords, Transitions
from nextstay.methods.models.mfev import EventTastes, MFev
from nextstay.methods.models.popular import MostPopular, OwnHistory, RecentPopular
from nextstay.methods.models.search_affinity import SearchAffinity
from nextstay.methods.models.search_factors import SearchFactors
from nextstay.methods.models.streaming.sources import AdaIMF, CoAwilda, Dolores
from nextstay.methods.models.trend import Trend
from nextstay.methods.models.wrmf import WRMF

_CLASSES: list[type[Model]] = [
    RecentPopular,
    MostPopular,
    OwnHistory,
    Trend,
    Content,
    KnnItems,
    KnnMembers,
    Ease,
    Transitions,
    Nearby,
    Home,
    SharedWords,
    Likeness,
    WRMF,
    BPR,
    BPRx3,
    CTR,
    CTRk,
    CTRkPlus,
    Regions,
    CrossDomain,
    EventTastes,
    MFev,
    SearchFactors,
    SearchAffinity,
    Dolores,
    AdaIMF,
    CoAwilda,
]
MODELS: dict[str, type[Model]] = {model.name: model for model in _CLASSES}

# Roughly what a model adds to a night, in training and scoring, where one that only scans a row of hotels costs 1.
# Tuning prices sources by this table and not by the clock, so that the same rows always give the same ranker.
_COSTS = {
    **dict.fromkeys(["recent_popular", "most_popular", "own_history", "transitions", "nearby", "knn_items"], 1),
    **dict.fromkeys(["shared_words", "trend"], 1),
    "home": 2,
    **dict.fromkeys(["knn_members", "ease", "likeness", "search_affinity"], 3),
    **dict.fromkeys(["cd", "mfev", "event_tastes", "dolores", "adaimf", "coawilda"], 8),
}
_FACTOR_MODEL_COST = 5


def cost(name: str) -> int:
    return _COSTS.get(name, _FACTOR_MODEL_COST)


# Model -> setting in its table under [models] -> the values that tuning tries.
SEARCH_SPACE: dict[str, dict[str, list[float]]] = {
    "recent_popular": {"half_life_days": [15, 60, 180]},
    "most_popular": {"half_life_days": [15, 60, 180], "smoothing": [50, 500]},
    "own_history": {"half_life_days": [15, 60, 180]},
    "knn_items": {"shrinkage": [20, 200, 2000]},
    "knn_members": {"neighbours": [100, 300]},
    "ease": {"regularisation": [10, 50, 300]},
    "likeness": {"factors": [16, 48]},
    "wrmf": {"confidence": [5, 40], "regularisation": [30, 150]},
    "bpr": {"learning_rate": [0.1, 0.3], "regularisation": [0.015, 0.05, 0.1]},
    "bprx3": {"regularisation": [0.015, 0.05, 0.1], "intent_share": [0.2, 0.5]},
    "dolores": {"global_weight": [0.3, 0.7, 0.9], "recent_hotels": [5, 20]},
    "adaimf": {"learning_rate": [0.02, 0.05, 0.1], "negatives": [3, 10]},
    "coawilda": {"learning_rate": [0.02, 0.05, 0.1], "regularisation": [0.05, 0.2]},
    "ctr": {"topic_weight": [1, 3], "regularisation": [30, 300]},
    "ctrk": {"topic_weight": [1, 3], "regularisation": [0.015, 0.05, 0.1]},
    "ctrk_plus": {"topic_weight": [1, 3], "regularisation": [0.015, 0.05, 0.1]},
}
