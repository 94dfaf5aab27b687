"""The outside sources of events, venues and artists. None is contacted until its address is set."""

import re
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from nextstay.settings.base import Section


class SourceSettings(Section):
    url: str = ""
    """The source's address. Empty means that the source is not used."""
    calls_per_second: float = Field(2.0, gt=0)
    """The most calls in a second."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if url and (parts.scheme not in ("http", "https") or not parts.hostname):
            raise ValueError("must be an address that starts with https:// or http://")
        if parts.username or re.search("key=", parts.query, re.IGNORECASE):
            raise ValueError("must not hold a key or a password. Put the key in the variable that key_env names")
        return url.strip()


class EventSourceSettings(SourceSettings):
    key_env: str = ""
    """The name of the environment variable that holds the API key."""
    daily_quota: int = Field(5000, ge=10)
    """The most calls in 24 hours. A crawl that uses them up stops, and the next one goes on from there."""

    @model_validator(mode="after")
    def _check_url_and_key(self) -> Self:
        # Messages repeat the variable's name, so a key that was pasted in its place must not get through.
        if (self.url or self.key_env) and not re.fullmatch("[A-Z_][A-Z0-9_]*", self.key_env):
            raise ValueError("key_env must name, in capitals, the environment variable that holds the key")
        # A filter that came and went would make the events that it hid look postponed.
        if urlsplit(self.url).query:
            raise ValueError("url must end before the question mark: the crawl sets the search's parameters")
        if self.key_env and not self.url:
            raise ValueError("key_env is set but url is not. Set url to the address of the event search")
        return self


class CrawlSettings(Section):
    ticketmaster: EventSourceSettings = EventSourceSettings()
    """Ticketmaster's Discovery API, at https://app.ticketmaster.com/discovery/v2/events.json."""
    eventful: EventSourceSettings = EventSourceSettings()
    """A service that speaks Eventful's search protocol. The public one closed in 2021."""
    dbpedia: SourceSettings = SourceSettings()
    """A SPARQL endpoint with DBpedia's data, such as https://dbpedia.org/sparql, for venues and artists."""
    contact: str = Field("", pattern=r"^[ -~]*$")
    """A page where a source's operators can reach you. It is sent in the User-Agent header."""
    days_ahead: int = Field(180, ge=1, le=730)
    """How far ahead events are searched."""
    hotel_radius_km: int = Field(50, ge=1, le=500)
    """Events are searched at least this far around every hotel."""
    area_radius_km: int = Field(200, ge=1, le=5000)
    """Hotels are merged into search areas of up to this radius."""
    min_share: float = Field(0.5, ge=0, le=1)
    """A crawl that finds less than this share of what is stored is not believed."""
    keep_raw_days: int = Field(7, ge=1)
    """Raw replies are deleted after this many days."""
    events_stale_days: int = Field(3, ge=1)
    """The night warns when the last good crawl of events is older than this."""
    dbpedia_stale_days: int = Field(21, ge=1)
    """The night warns when the last good crawl of venues or artists is older than this."""
    max_reply_mb: int = Field(32, ge=1)
    """A larger reply, or saved reply, is refused."""
    timeout_seconds: float = Field(150, gt=0)
    """How long one call may take. DBpedia gives a query 120 seconds."""

    @model_validator(mode="after")
    def _check_radii(self) -> Self:
        if self.area_radius_km < self.hotel_radius_km:
            raise ValueError("area_radius_km must be at least hotel_radius_km")
        return self
