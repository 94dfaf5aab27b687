"""The models that learn one booking at a time, and the night's drift tables."""

from typing import Literal

from pydantic import Field

from nextstay.settings.base import Section


class DoloresSettings(Section):
    local_models: int = Field(10, ge=0, le=100)
    """How many groups of members get a model of their own. 0 gives plain incremental item neighbours."""
    global_weight: float = Field(0.7, ge=0, le=1)
    """The share of a score that comes from the model of everyone. 0 gives DOLORES-G."""
    moves_members: bool = True
    """Whether a member moves to a local model that foresaw their booking better. Without it, this is LORES."""
    recent_hotels: int = Field(20, ge=1)
    """Other local models are judged on this many of a member's latest hotels, and one who moves keeps only those."""
    window: int = Field(500, ge=1, le=5000)
    """The most hotels that are remembered of any member."""
    neighbours: int = Field(100, ge=1, le=2000)
    """Similar hotels that each hotel lends its weight to."""
    max_bookings: int = Field(60_000, ge=100)
    """A night learns from a sample of members with about this many stays."""


class AdaImfSettings(Section):
    factors: int = Field(20, ge=1, le=512)
    """The length of a member's or a hotel's vector."""
    rate: Literal["adaptive", "fixed", "adadelta"] = "adaptive"
    """How a hotel's learning rate is set. "adaptive" raises it while the hotel ranks low for those who book it."""
    learning_rate: float = Field(0.05, gt=0, le=0.5)
    """The rate of members, and the least rate of hotels."""
    rate_boost: float = Field(0.1, ge=0, le=1)
    """Added to the adaptive rate of a hotel that always ranks last."""
    decay: float = Field(0.9, ge=0, lt=1)
    """The weight of the past in a hotel's running means: of its rank, or of AdaDelta's squares."""
    regularisation: float = Field(0.05, ge=0, le=1)
    """The penalty on squared factors."""
    negatives: int = Field(10, ge=0, le=50)
    """With each booking, this many of the hotels that have waited longest for one count as not wanted."""
    passes: int = Field(5, ge=1)
    """Passes over the first bookings, before the stream begins."""


class CoAwildaSettings(AdaImfSettings):
    rate: Literal["adaptive", "fixed", "adadelta"] = "fixed"
    """How the learning rate of a hotel's offset from its topics is set."""


class AwildaSettings(Section):
    topics: int = Field(15, ge=2, le=200)
    """Topics that are followed through the stream of texts."""
    detects_drift: bool = True
    """Whether topics are learnt again when the texts change. Without it, this is online LDA."""
    false_alarm_chance: float = Field(0.002, gt=0, lt=1)
    """ADWIN's δ: the most that its chance of a false alarm can be, at each test."""
    max_texts: int = Field(10_000, ge=100)
    """A sample of this many texts is followed."""


class DriftSettings(Section):
    recent_days: int = Field(30, ge=1, le=365)
    """The drift tables list the moves of these last days, and compare hotels with the three such spans before."""
    min_z_score: float = Field(4, gt=0)
    """A hotel is listed when a change is this many standard errors. With thousands of hotels, 2 would list noise."""
    awilda: AwildaSettings = AwildaSettings()
