"""Each model's settings."""

from nextstay.settings.base import Section


class ModelSettings(Section):
    pass
