"""Every model by name. One that is added here is trained, backtested and put through the shared test suite."""

from nextstay.models.base import Model
from nextstay.models.bpr import BPR, BPRx3
from nextstay.models.content import Content
from nextstay.models.ctr import CTR, CTRk, CTRkPlus
from nextstay.models.item_weights import Ease, KnnItems
from nextstay.models.knn_members import KnnMembers
from nextstay.models.popular import MostPopular, OwnHistory, RecentPopular
from nextstay.models.wrmf import WRMF

_CLASSES: list[type[Model]] = [
    RecentPopular,
    MostPopular,
    OwnHistory,
    Content,
    KnnItems,
    KnnMembers,
    Ease,
    WRMF,
    BPR,
    BPRx3,
    CTR,
    CTRk,
    CTRkPlus,
]
MODELS: dict[str, type[Model]] = {model.name: model for model in _CLASSES}

# Model -> setting in its table under [models] -> the values that tuning tries.
SEARCH_SPACE: dict[str, dict[str, list[float]]] = {
    "recent_popular": {"half_life_days": [30, 90, 180]},
    "most_popular": {"half_life_days": [30, 90, 180], "smoothing": [50, 500]},
    "own_history": {"half_life_days": [30, 90, 180]},
    "knn_items": {"shrinkage": [2, 20, 200]},
    "knn_members": {"neighbours": [200, 600]},
    "ease": {"regularisation": [20, 200, 2000]},
}
