"""Who may sign in to a team's console. Without these settings, it serves one person on loopback."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import ValidationInfo, field_validator, model_validator

from nextstay.settings.base import Section

LOOPBACK = ("127.0.0.1", "localhost")


class ConsoleSettings(Section):
    url: str = ""
    """The address at which the team opens the console, such as "https://nextstay.example.com"."""
    issuer: str = ""
    """The issuer URL of your OpenID Connect provider."""
    client_id: str = ""
    """The console's client id at that provider."""
    client_secret_env: str = "NEXTSTAY_CLIENT_SECRET"
    """The environment variable that holds the client's secret."""
    marketers: dict[str, str] = {}
    """Who may change and download things: each one's name for the log, and their verified address or subject id."""
    viewers: dict[str, str] = {}
    """Who may only look, in the same form."""

    @field_validator("url", "issuer")
    @classmethod
    def _check_address(cls, address: str, info: ValidationInfo) -> str:
        parts = urlsplit(address := address.strip())
        is_safe = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)
        if address and not (is_safe and parts.hostname):
            raise ValueError("must start with https://")
        if info.field_name == "url" and (parts.path.strip("/") or parts.query):
            raise ValueError("must have no path: the console needs a host name of its own")
        return address.rstrip("/") if info.field_name == "url" else address

    @model_validator(mode="after")
    def _check_team(self) -> Self:
        people = [*self.marketers.items(), *self.viewers.items()]
        given = {"url": self.url, "issuer": self.issuer, "client_id": self.client_id, "marketers or viewers": people}
        if any(given.values()) and (missing := [key for key, value in given.items() if not value]):
            raise ValueError(f"a team's console also needs {', '.join(missing)}")
        if any("@" in name for name, _ in people):
            raise ValueError('names go into the log, so they cannot be addresses. Write "Ann Lee" = "her address"')
        if len({account.strip().lower() for _, account in people} - {""}) < len(people):
            raise ValueError("each marketer and viewer needs an address or a subject id of their own")
        return self
