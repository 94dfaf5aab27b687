"""Collaborative topic regression (Wang and Blei) and its pairwise forms: a hotel's factors start from its topics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nextstay.methods.models.base import Model
from nextstay.methods.models.bpr import BPR
from nextstay.methods.models.data import Floats, Members
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.wrmf import WRMF
from nextstay.settings import Settings
from nextstay.settings.models import CtrkSettings, CtrSettings


class TopicModel(Model):
    @classmethod
    def missing_input(cls, context: ModelContext) -> str | None:
        return None if context.reviews and len(context.reviews.hotel) else "reviews"


@dataclass(frozen=True)
class CTR(TopicModel, WRMF):
    name = "ctr"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.models.ctr
        return cls._fit(members, config, topic_prior(context, config, by_polarity=False), settings.seed)


@dataclass(frozen=True)
class CTRk(TopicModel, BPR):
    name = "ctrk"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.models.ctrk
        return cls._fit(members, config, topic_prior(context, config, by_polarity=False), settings.seed)


@dataclass(frozen=True)
class CTRkPlus(TopicModel, BPR):
    name = "ctrk_plus"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.models.ctrk_plus
        return cls._fit(members, config, topic_prior(context, config, by_polarity=True), settings.seed)


def topic_prior(context: ModelContext, config: CtrSettings | CtrkSettings, by_polarity: bool) -> Floats:
    """Hotels × factors: θ, or θ+ − θ−, in the first columns. A hotel without texts is average, which is zero."""
    if context.reviews is None:
        return np.zeros((len(context.hotels), config.factors), np.float32)
    mix = config.topic_weight * context.reviews.emphasis(len(context.hotels), by_polarity)
    return np.pad(mix, [(0, 0), (0, max(config.factors - mix.shape[1], 0))]).astype(np.float32)
