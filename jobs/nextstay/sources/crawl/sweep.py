"""Searching every area over the days ahead, in windows small enough for the source to list in full."""

import logging
import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from pydantic import BaseModel

from nextstay.errors import NextstayError
from nextstay.sources.crawl.areas import Area
from nextstay.sources.crawl.client import Client
from nextstay.sources.crawl.source import EventSource, Page, text
from nextstay.sources.crawl.store import Feed

log = logging.getLogger(__name__)

# Events are not spread evenly over time. Aiming below the cap saves splitting most windows again.
WINDOW_FILL = 0.7


class Search(BaseModel):
    """The replies for one area and window."""

    area: Area
    start: datetime
    end: datetime
    reported: int
    received: int
    is_complete: bool
    replies: list[Any]


@dataclass
class Sweep:
    source: EventSource
    client: Client
    feed: Feed

    def searches(self, areas: list[Area], start: datetime, end: datetime) -> Iterator[Search]:
        """Go once round the areas from where the last sweep stopped, noting in the feed where this one is."""
        plan = self._plan(areas, start, end)
        for position, (area, since, until) in enumerate(plan):
            log.info("%s: area %d of %d, around %s", self.source.name, position + 1, len(plan), area.name)
            self.feed.resume_area, self.feed.resume_at = area.name, since
            try:
                for search in self._search(area, since, until):
                    yield search
                    self.feed.resume_at = search.end
            except NextstayError:
                # An area that always fails must not keep the others waiting: next time it comes last.
                self.feed.resume_area, self.feed.resume_at = areas[(areas.index(area) + 1) % len(areas)].name, None
                raise
        self.feed.resume_area = self.feed.resume_at = None

    def _plan(self, areas: list[Area], start: datetime, end: datetime) -> list[tuple[Area, datetime, datetime]]:
        first = bisect_left([area.name for area in areas], self.feed.resume_area or "") % len(areas)
        plan = [(area, start, end) for area in areas[first:] + areas[:first]]
        area, resume_at = areas[first], self.feed.resume_at
        if area.name == self.feed.resume_area and resume_at and start < resume_at < end:
            return [(area, resume_at, end), *plan[1:], (area, start, resume_at)]
        return plan

    def _search(self, area: Area, start: datetime, end: datetime, is_repeat: bool = False) -> Iterator[Search]:
        first = self.source.fetch_page(self.client, area, start, end, 0)
        most_parts = (end - start) // self.source.shortest_window
        if first.total > self.source.max_results and most_parts > 1:
            parts = min(math.ceil(first.total / (WINDOW_FILL * self.source.max_results)), most_parts)
            step = timedelta(seconds=(end - start).total_seconds() // parts)
            for since, until in pairwise([*(start + step * part for part in range(parts)), end]):
                yield from self._search(area, since, until)
            return
        search = self._read_pages(area, start, end, first)
        if search.is_complete or is_repeat or first.total > self.source.max_results:
            yield search
        else:
            # An event that is added or removed between two pages shifts the rest, so search once more.
            yield from self._search(area, start, end, is_repeat=True)

    def _read_pages(self, area: Area, start: datetime, end: datetime, first: Page) -> Search:
        pages = [first]
        ids = self._ids(first)
        while len(pages) < min(pages[-1].page_count, self.source.max_results // self.source.page_size):
            pages.append(self.source.fetch_page(self.client, area, start, end, len(pages)))
            if not (new_ids := self._ids(pages[-1]) - ids):
                break
            ids |= new_ids
        return Search(
            area=area,
            start=start,
            end=end,
            reported=first.total,
            received=len(ids),
            is_complete=all(page.total == len(ids) for page in pages),
            replies=[page.reply for page in pages],
        )

    def _ids(self, page: Page) -> set[str | None]:
        return {text(event, "id") for event in self.source.events(page.reply)}
