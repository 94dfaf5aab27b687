"""Which events count, and how they are linked to stays."""

from pydantic import Field

from nextstay.settings.base import Section


class EventSettings(Section):
    min_capacity: int = Field(5000, ge=0)
    """A venue that holds this many people is major."""
    min_languages: int = Field(10, ge=0)
    """So is one that Wikipedia describes in this many languages."""
    venue_match_km: float = Field(2.0, gt=0, le=50)
    """How far an event's coordinates may lie from a known venue of the same name."""
    max_events_without_venues: int = Field(50_000, ge=0)
    """With no venues table, a list of up to this many events is taken as all major. A longer one is skipped."""
    excluded_title_words: list[str] = []
    """Events with one of these words or phrases in their title are left out, as parking passes and the like are."""

    max_reach_km: float = Field(30.0, gt=0, le=500)
    """No hotel farther than this from a venue is in its reach."""
    reach_decay: float = Field(0.01, ge=0)
    """How fast a venue's reach shrinks with each hotel within `max_reach_km`."""

    factors: int = Field(32, ge=2, le=256)
    """The length of the vectors that stand for venues and performers."""
    venue_weight: float = Field(0.3, ge=0, le=1)
    """The venues' share in the similarity of two events. The rest is the performers'."""
    max_training_stays: int = Field(500_000, ge=1000)
    """With more bookings than this, those vectors are learned from a sample of members with about this many."""
    node_budget: int = Field(5000, ge=0)
    """Nodes of branch and bound per member. Past them, the best events found so far are kept."""
    neighbour_count: int = Field(10, ge=1, le=100)
    """Rows per venue and per performer in the tables of neighbours."""

    min_linked_events: int = Field(3, ge=1)
    """A member has tastes once their stays are linked to this many different events."""
    package_count: int = Field(3, ge=1, le=100)
    """Packages per member and approach. Also the number of events whose hotels lead MFev's list."""
    min_lead_days: int = Field(1, ge=1)
    """A package's event is at least this many days after the as-of date, and at most the horizon."""
