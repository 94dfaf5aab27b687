"""How a night is compared with the recent ones."""

from typing import Literal

from nextstay.settings.base import Section

StoppingCheck = Literal["rows", "same_hotels", "same_members", "personal_share", "coverage"]


class CheckSettings(Section):
    warn_only: list[StoppingCheck] = []
    """Checks that warn instead of stopping the night: "rows", "same_hotels", "same_members", "personal_share" or
    "coverage". Name one for a single night when the change is meant, such as new hotel ids."""
