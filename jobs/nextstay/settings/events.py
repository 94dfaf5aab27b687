"""Which events count, and how they are linked to stays."""

from nextstay.settings.base import Section


class EventSettings(Section):
    pass
