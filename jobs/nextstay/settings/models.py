"""Each model's settings, in a table named after the model."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from nextstay.settings.base import Section
from nextstay.settings.streaming import AdaImfSettings, CoAwildaSettings, DoloresSettings


class RecentPopularSettings(Section):
    half_life_days: float = Field(60, ge=1)
    """A booking of this age counts half."""


class MostPopularSettings(RecentPopularSettings):
    smoothing: float = Field(500, gt=0)
    """A profile with this many recent bookings is trusted as much as the wider profile that it backs off to."""


class OwnHistorySettings(RecentPopularSettings):
    pass


class ContentSettings(Section):
    cell_degrees: list[Annotated[float, Field(ge=0.0001)]] = [0.02, 0.2, 2.0]
    """Hotels in one map cell of each of these sizes share an attribute."""


class KnnItemsSettings(Section):
    neighbours: int = Field(100, ge=1, le=2000)
    """Similar hotels kept for each hotel."""
    shrinkage: float = Field(200, ge=0)
    """Added to each hotel's number of guests, so that one shared guest does not make two rare hotels alike."""


class KnnMembersSettings(Section):
    neighbours: int = Field(100, ge=1, le=10_000)
    """Distinct histories that a member is compared with."""


class EaseSettings(Section):
    regularisation: float = Field(50, gt=0)
    """The penalty on squared weights. More pulls the model towards plain counts of shared guests."""
    max_hotels: int = Field(1500, ge=2, le=20_000)
    """Only this many of the most booked hotels are modelled. Time grows with its cube, and memory with its square."""
    neighbours: int = Field(200, ge=1, le=2000)
    """The largest weights kept for each hotel."""


class FactorSettings(Section):
    factors: int = Field(64, ge=1, le=512)
    """Numbers that describe each hotel. A model of reviews has at least one for each topic."""


class LikenessSettings(Section):
    factors: int = Field(16, ge=1, le=512)
    """Numbers that describe who stays at each hotel."""
    popularity_weight: float = Field(0.15, ge=0)
    """The weight of the logarithm of a hotel's recent bookings, beside the cosines."""


class WrmfSettings(FactorSettings):
    confidence: float = Field(40, gt=0)
    """The extra weight of a booked hotel over one that was not booked. It grows with the logarithm of the stays."""
    regularisation: float = Field(30, ge=0.01)
    """The penalty on squared factors."""
    iterations: int = Field(8, ge=1)
    """Rounds of alternating least squares."""


class BprSettings(FactorSettings):
    learning_rate: float = Field(0.3, gt=0, le=0.5)
    """The size of the first gradient steps. It falls in a straight line over the epochs."""
    regularisation: float = Field(0.05, ge=0.001, le=1)
    """The penalty on squared factors. Beyond 150,000 training stays it falls in proportion, to a fifth at least."""
    epochs: int = Field(30, ge=1)
    """Triples drawn for each stay."""


BPRX3_ALONE = {"factors": 128, "epochs": 30}


class Bprx3Settings(BprSettings):
    factors: int = Field(32, ge=1, le=512)
    """Numbers that describe each hotel. With the ranker's method "segments", the default is 128."""
    epochs: int = Field(15, ge=1)
    """Triples drawn for each stay. With "segments", the default is 30."""
    recency_share: float = Field(0.1, ge=0, le=1)
    """The share of triples that prefer a member's later hotel to an earlier one."""
    intent_share: float = Field(0.5, ge=0, le=1)
    """The share of triples that prefer the booked hotel to one that others book for the same kind of trip."""
    min_intent_stays: int = Field(50, ge=1)
    """A kind of trip with fewer stays is widened until it has this many."""
    half_life_days: float = Field(365, ge=1)
    """When a member is scored, a stay booked this long before their latest counts half."""

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.recency_share + self.intent_share > 1:
            raise ValueError("recency_share and intent_share add up to more than 1. Lower one of them.")
        return self


class TopicPriorSettings(Section):
    topic_weight: float = Field(3, gt=0, le=30)
    """Scales the topic mix that a hotel's factors are pulled towards."""


class CtrSettings(TopicPriorSettings, WrmfSettings):
    pass


class CtrkSettings(TopicPriorSettings, BprSettings):
    pass


class ModelSettings(Section):
    recent_popular: RecentPopularSettings = RecentPopularSettings()
    most_popular: MostPopularSettings = MostPopularSettings()
    own_history: OwnHistorySettings = OwnHistorySettings()
    content: ContentSettings = ContentSettings()
    knn_items: KnnItemsSettings = KnnItemsSettings()
    knn_members: KnnMembersSettings = KnnMembersSettings()
    ease: EaseSettings = EaseSettings()
    likeness: LikenessSettings = LikenessSettings()
    wrmf: WrmfSettings = WrmfSettings()
    bpr: BprSettings = BprSettings()
    bprx3: Bprx3Settings = Bprx3Settings()
    ctr: CtrSettings = CtrSettings()
    ctrk: CtrkSettings = CtrkSettings()
    ctrk_plus: CtrkSettings = CtrkSettings()
    dolores: DoloresSettings = DoloresSettings()
    adaimf: AdaImfSettings = AdaImfSettings()
    coawilda: CoAwildaSettings = CoAwildaSettings()
