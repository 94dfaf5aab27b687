"""How lists are made from the models' scores."""

from typing import Literal

from pydantic import Field

from nextstay.settings.base import Section


class RankerSettings(Section):
    method: Literal["ranker", "segments"] = "ranker"
    """"segments" replaces the ranker with the thesis's routing: one model per segment of members."""
    sources: list[str] = [
        "recent_popular",
        "most_popular",
        "trend",
        "transitions",
        "nearby",
        "home",
        "shared_words",
        "knn_members",
        "ease",
        "likeness",
        "bprx3",
        "search_affinity",
    ]
    """The models that put candidates forward. One whose input is missing is skipped, and tuning may drop others."""
    trial_sources: list[str] = ["ctrk_plus", "event_tastes", "search_factors", "cd", "dolores", "adaimf", "coawilda"]
    """Models that tuning tries beside the sources. Nights use one, and pay for it, only once tuning has kept it."""
    candidates_per_source: int = Field(8, ge=1)
    """New hotels that each source puts forward for a list of ten. It grows in step with a longer list."""
    windows: int = Field(6, ge=1)
    """The most label windows. After the last whole horizon, they are added only while more members are needed."""
    max_members: int = Field(150_000, ge=100)
    """The ranker, and the models behind its features, learn from a sample of this many members."""
    max_labelled_members: int = Field(12_000, ge=10)
    """How many members who booked in a window are enough, over all windows."""
    max_trees: int = Field(50, ge=0)
    """The most boosted trees. There is at most one for every 200 bookings that are learnt from."""
    max_age_days: int = Field(28, ge=0)
    """A night trains its own ranker when the newest stored one is older than this."""
