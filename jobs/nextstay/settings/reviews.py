"""Topics learnt from reviews and descriptions."""

from nextstay.settings.base import Section


class ReviewSettings(Section):
    pass
