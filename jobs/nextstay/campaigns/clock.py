"""The time by which sends are dated and runs are judged."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from nextstay.settings import Settings


def now() -> datetime:
    return datetime.now(UTC)


def today(settings: Settings) -> date:
    return now().astimezone(ZoneInfo(settings.campaigns.time_zone or settings.inputs.time_zone)).date()
