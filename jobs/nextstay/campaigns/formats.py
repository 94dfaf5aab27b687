"""What each email tool accepts, and what it calls our columns."""

from dataclasses import dataclass, field

HOTEL_FIELDS = ("id", "name", "url", "reason")
EVENT_FIELDS = ("title", "date", "venue", "url")
MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Format:
    keys: dict[str, str]  # Our name -> the tool's, for the member's id and address, in the order that it wants.
    max_file_bytes: int | None = None
    max_value_bytes: int = 4000
    max_columns: int | None = None
    short_names: dict[str, str] = field(default_factory=dict)  # Abbreviations, for a tool with short field names.
    needs_ascii_address: bool = False
    # A tool keeps a profile per member, where a blank cell leaves the last campaign's value, and pastes values into
    # HTML as they are.
    is_tool: bool = True

    @property
    def empty_cell(self) -> str:
        return "none" if self.is_tool else ""

    def columns(self, slots: int, has_events: bool, has_variants: bool = False) -> dict[str, str]:
        """Our name -> the tool's, for every column in order."""
        names = [f"hotel_{slot}_{name}" for slot in range(1, slots + 1) for name in HOTEL_FIELDS]
        if has_events:
            names += [f"event_{slot}_{name}" for slot in range(1, slots + 1) for name in EVENT_FIELDS]
        if self.is_tool:
            # They tell a template to ignore the further slots that a wider campaign left on the profile.
            names += ["hotel_count", "event_count"]
        names += ["variant"] * has_variants
        return self.keys | {name: self._rename(name) for name in names}

    def _rename(self, name: str) -> str:
        for long, short in self.short_names.items():
            name = name.replace(long, short)
        return name.upper() if self.short_names else name


FORMATS = {
    "generic": Format({"member_id": "member_id", "email": "email"}, is_tool=False),
    "braze": Format({"member_id": "external_id", "email": "email"}, 500 * MEGABYTE, max_value_bytes=255),
    "mailchimp": Format(
        {"email": "Email Address", "member_id": "MEMBER_ID"},
        200 * MEGABYTE,
        max_value_bytes=255,
        max_columns=30,
        short_names={"hotel_": "h", "event_": "e"},  # A merge tag has at most 10 characters.
        needs_ascii_address=True,
    ),
    "klaviyo": Format({"email": "Email", "member_id": "member_id"}, 50 * MEGABYTE),
    "salesforce": Format({"member_id": "SubscriberKey", "email": "EmailAddress"}, 20 * MEGABYTE),
}
