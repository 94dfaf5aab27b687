"""The region grid and the cross-domain model."""

from nextstay.settings.base import Section


class RegionSettings(Section):
    pass
