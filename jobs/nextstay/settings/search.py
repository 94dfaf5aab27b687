"""The search models, and the suggestions that a website asks for."""

from pydantic import Field

from nextstay.settings.base import Section


class SearchSettings(Section):
    history_days: int = Field(365, ge=1)
    """Older searches are not used. Keep it well above the horizon, since the ranker learns from a horizon ago."""
    recent_days: int = Field(17, ge=1)
    """For this long, the place of a member's latest search counts as the one that they are looking at."""
    factors: int = Field(32, ge=1, le=256)
    """The rank of Model 1's factorisation."""
    promoted_slots: int = Field(2, ge=0, le=8)
    """How many of every eight results of Model 1 go to under-booked hotels."""
    max_amenities: int = Field(32, ge=1)
    """Model 2 compares hotels on this many amenities: those on which they differ most."""
    past_search_weight: float = Field(1.0, ge=0)
    """Model 2's λ: a look at a hotel T days ago adds λ / (T + 1)."""
    max_examples: int = Field(2500, ge=0)
    """The hybrid learns from this many of the newest bookings that followed a search."""
