"""The input tables' columns, and which cell of a header names which."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from nextstay.contracts import Column, contract, file_columns

AMENITY_PREFIX = "amenity_"
AMENITY = Column(type="double", description="A number, or a flag as 1 or 0.")
# Spellings that need no mapping, as keys.
SYNONYMS = {"canceledat": "cancelled_at", "lat": "latitude", "lon": "longitude", "lng": "longitude"}
# What Braze, Klaviyo, Mailchimp and Salesforce call the columns of suppressions. The first that a file has is used.
TOOL_SYNONYMS = {
    **dict.fromkeys(("externalid", "userid", "subscriberkey"), "member_id"),
    **dict.fromkeys(("emailsubscribe", "emailmarketingconsent", "emailconsent", "consent", "status"), "subscription"),
    "emailaddress": "email",
    "emailsuppressions": "reason",
}


def column_of(table: str, name: str) -> Column:
    return contract(table).columns.get(name, AMENITY)


def is_id(name: str) -> bool:
    # A search's or an alias's target can be a hotel's id.
    return name.endswith("_id") or name in ("target", "alias")


def lacking(table: str, found: Mapping[str, int]) -> list[str]:
    """The required columns that are not among ``found``."""
    if table == "suppressions":
        return [] if found.keys() & {"member_id", "email"} else ["member_id or email"]
    return [name for name, column in file_columns(table).items() if column.required and name not in found]


def name_key(name: str) -> str:
    """What "Member ID", "memberId" and "member_id " have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def match_header(table: str, header: Sequence[str], mapping: Mapping[str, str]) -> dict[str, list[int]]:
    """Our name -> the positions that bear it. A mapped name comes before our own, which still serves without it."""
    positions: dict[str, list[int]] = {}
    for position, cell in enumerate(header):
        positions.setdefault(name_key(cell), []).append(position)
    found = {ours: positions[name_key(theirs)] for ours, theirs in mapping.items() if name_key(theirs) in positions}
    taken = {position for claimed in found.values() for position in claimed}
    known = file_columns(table)
    synonyms = TOOL_SYNONYMS if table == "suppressions" else SYNONYMS
    for key, ours in [*((name_key(name), name) for name in known), *synonyms.items()]:
        if ours in known and key in positions and taken.isdisjoint(positions[key]):
            found.setdefault(ours, positions[key])
    if "amenities" in known:
        for position, cell in enumerate(header):
            name = re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")
            if name.startswith(AMENITY_PREFIX) and position not in taken:
                found.setdefault(name, []).append(position)
    return found
