"""Rules that hold across all campaigns."""

from nextstay.settings.base import Section


class CampaignSettings(Section):
    pass
