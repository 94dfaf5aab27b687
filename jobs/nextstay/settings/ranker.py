"""The ranker."""

from nextstay.settings.base import Section


class RankerSettings(Section):
    pass
