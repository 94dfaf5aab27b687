"""Where the input tables are, how they are spelled, and when they are too poor to use."""

from nextstay.settings.base import Section


class InputSettings(Section):
    pass
