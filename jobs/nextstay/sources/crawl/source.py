"""What the sources of events have in common: pages of a search, and the row that a listed event becomes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa

from nextstay.contracts import contract
from nextstay.sources.crawl.areas import Area
from nextstay.sources.crawl.client import Client

MAX_TEXT_LENGTH = 1000

# A listing is one source's view of an event. Its times carry no zone, like those of the tables.
LISTING = pa.schema(
    [
        ("listing_id", pa.string()),
        *(field for field in contract("events").arrow_schema if field.name != "event_id"),
        ("has_time", pa.bool_()),
        ("starts_utc", pa.timestamp("us")),
        ("area", pa.string()),
        ("seen_at", pa.timestamp("us")),
    ]
)


@dataclass(frozen=True)
class Page:
    total: int  # Of the whole search, by the source's own count.
    page_count: int
    reply: dict[str, Any]


@dataclass(frozen=True)
class EventSource:
    name: str
    page_size: int
    max_results: int  # A search that has more is split.
    shortest_window: timedelta
    events_path: tuple[str, str]  # Where in a reply the events are.
    fetch_page: Callable[[Client, Area, datetime, datetime, int], Page]  # Pages count from 0.
    to_listing: Callable[[Any], dict[str, Any]]

    def events(self, reply: Any) -> list[Any]:
        return many(reply, *self.events_path)

    def remove_events(self, reply: Any, ids: set[str]) -> None:
        if events := self.events(reply):
            outer, inner = self.events_path
            reply[outer][inner] = [event for event in events if text(event, "id") not in ids]

    def listings(self, reply: Any) -> list[dict[str, Any]]:
        """The reply's events that have what the events table requires."""
        rows = map(self.to_listing, self.events(reply))
        return [row for row in rows if all(row.get(key) for key in ("listing_id", "title", "starts_at", "venue_name"))]


def dig(value: Any, *path: str) -> Any:
    """``value[path[0]][path[1]]…``, or None: almost any part of a reply can be missing."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def many(value: Any, *path: str) -> list[Any]:
    """A list, also where the source leaves it out or, for one entry, writes the entry alone."""
    found = dig(value, *path)
    return found if isinstance(found, list) else [found] if found else []


def text(value: Any, *path: str) -> str | None:
    """One line of valid text, or None."""
    found = dig(value, *path)
    if not isinstance(found, str | int | float):
        return None
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+", " ", str(found)).strip()[:MAX_TEXT_LENGTH] or None


def link(event: Any) -> str | None:
    url = text(event, "url") or ""
    return url if re.match("https?://", url) and len(url) < MAX_TEXT_LENGTH else None


def timestamp(written: str | None) -> datetime | None:
    try:
        time = datetime.fromisoformat(written or "")
        return without_zone(time) if time.tzinfo else time
    except (ValueError, OverflowError):
        return None


def without_zone(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(tzinfo=None)


def coordinates(latitude: str | None, longitude: str | None) -> dict[str, float]:
    """Returns both coordinates, or neither if they are not valid. Sources write 0, 0 for an unknown place."""
    try:
        north, east = float(latitude or ""), float(longitude or "")
    except ValueError:
        return {}
    is_real = abs(north) <= 90 and abs(east) <= 180 and (north, east) != (0, 0)
    return {"latitude": north, "longitude": east} if is_real else {}
