"""The outside sources of events, venues and artists."""

from nextstay.settings.base import Section


class CrawlSettings(Section):
    pass
