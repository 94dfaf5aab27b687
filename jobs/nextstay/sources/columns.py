"""The input tables' columns, and which cell of a header names which."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import cache, lru_cache

from rapidfuzz.distance import OSA

from nextstay.contracts import Column, contract, file_columns
from nextstay.settings.inputs import TableSettings

AMENITY_PREFIX = "amenity_"
AMENITY = Column(type="double", description="A number, or a flag as 1 or 0.")
CONSENT_PREFIX = "consent_"
CONSENT = Column(type="bool", description="Whether the member agreed to email of one brand or subject.", private=True)
# A kept column has this before its name until it is stored, so that no name can clash with one of the reader's own.
KEPT_PREFIX = "kept "
KEPT = Column(type="text", description="A column of the group's own.", kept=True)
# The keys of what systems call the night in a table of bookings with a row for each.
NIGHT_COLUMN = r"(stay|night|business|occupancy|considered|consumption|rate|revenue|room)(date|dt|day|night)|night(of)?"
# Spellings that need no mapping, as keys.
SYNONYMS = {
    **dict.fromkeys(("canceledat", "cancelledon", "canceledon", "cancellationdate", "canceldate"), "cancelled_at"),
    **dict.fromkeys(("bookingstatus", "reservationstatus"), "status"),
    **dict.fromkeys(("room", "roomnumber", "roomno", "roomstayid", "roomreservationid"), "room_id"),
    **dict.fromkeys(("currencycode", "amountcurrency", "ccy"), "currency"),
    "lat": "latitude",
    "lon": "longitude",
    "lng": "longitude",
}
TABLE_SYNONYMS = {
    "members": {
        "merged_into": "mergedintoid mergedto mergedtoid mergedintomemberid mergedintoprofileid survivorid survivingid "
        "mergedwith duplicateof",
        "is_active": "active activeflag activeyn",
        "deceased": "isdeceased deceasedflag deceasedyn deceasedat deceasedon deceaseddate dateofdeath deathdate",
        "is_current": "current currentflag currentyn currentrecord iscurrentversion iscurrentrow islatest "
        "fivetranactive",
        "updated_at": "updatedon updated lastupdated modifiedat lastmodified lastmodifieddate validfrom dbtvalidfrom "
        "lastupdatedat updatedate modifieddate modifiedon effectivefrom",
        "birth_date": "dateofbirth dob birthday",
        "profile_status": "accountstatus membershipstatus recordstatus memberstatus gueststatus customerstatus status",
        "city": "homecity",
    },
    # What Braze, Klaviyo, Mailchimp and Salesforce call them. The first that a file has is used.
    "email_events": {
        "member_id": "externaluserid externalid subscriberkey",
        "email": "emailaddress",
        "type": "eventtype event eventname metric metricname action",
        "occurred_at": "eventdate eventtime timestamp datetime date time",
        "campaign": "campaignname canvasname flowname emailname campaignid sendid jobid",
        "url": "linkurl clickedurl link",
        "bounce_type": "bouncecategory",
        "is_scanner": "issuspectedbotclick botclick isbot",
    },
    "availability": {
        "room_type": "roomtypecode roomtypeid roomtypename roomcategory roomclass",
        "rooms_total": "totalrooms",
    },
}
# Columns that hold a yes or a time, and the keys of the names that booking systems and loading tools give them.
FLAGS = {
    "is_cancelled": r"(is|was|has)?(booking|reservation)?(cancell?ed|cancel|cxl|noshow|voided)(flag|flg|yn|ind)?"
    r"|cancell?ation(flag|flg|yn|ind)",
    "is_deleted": r"(fivetran|sdc|abcdc|hevo|peerdb|snowflake|metadata|estuary|rivery|cdc|dlt|row|record)?"
    r"(is)?(soft|marked)?(deleted(flag|flg|yn|ind|at|on|date|time)?|del(ete)?(flag|flg))|isdelete|op|changetype",
    "opted_out": r"(has|is)?(e?mail|marketing|newsletter)*(opt(ed)?out|unsub(scribed?)?|donot(e?mail|contact|market)"
    r"|suppressed|b(lo|la)cklisted|spamcomplaint|complained)((of|from)?(e?mail|marketing))?(flag|flg|yn|ind|at|on|date)?",
    "bounced": r"(has|is)?(e?mail)?(hard)?bounced?(flag|flg|yn|ind|at|on|date)?",
}
# Words that are one letter away from a column's name, and mean something else.
OTHER_WORDS = {"county", "stats", "start", "starts", "stays", "grand", "band", "account", "mount", "dating", "hostel"}
DATE_WORDS = {"at", "on", "date", "day", "time", "datetime", "timestamp"}
# What Braze, Klaviyo, Mailchimp and Salesforce call the columns of suppressions. The first that a file has is used.
TOOL_SYNONYMS = {
    **dict.fromkeys(("externalid", "userid", "subscriberkey"), "member_id"),
    **dict.fromkeys(("emailsubscribe", "emailmarketingconsent", "emailconsent", "consent", "status"), "subscription"),
    "emailaddress": "email",
    "emailsuppressions": "reason",
}


@cache
def column_of(table: str, name: str) -> Column:
    if name.startswith(KEPT_PREFIX):
        return KEPT
    other = CONSENT if name.startswith(CONSENT_PREFIX) else AMENITY
    return (contract(table).columns | file_columns(table)).get(name.split()[0], other)


def is_id(name: str) -> bool:
    # A search's or an alias's target can be a hotel's id.
    return name.endswith("_id") or name in ("target", "alias", "merged_into")


def lacking(table: str, found: Collection[str]) -> list[str]:
    """The required columns that are not among ``found``."""
    names_nobody = table in ("suppressions", "email_events") and not set(found) & {"member_id", "email"}
    required = [name for name, column in file_columns(table).items() if column.required and name not in found]
    return ["member_id or email"] * names_nobody + required


@lru_cache(2**12)
def name_key(name: str) -> str:
    """What "Member ID", "memberId" and "member_id " have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def mapping_of(settings: TableSettings) -> dict[str, str]:
    """The name under which each mapped or kept column is read, and the name that it has in the files."""
    kept = {KEPT_PREFIX + name: settings.columns.get(name) or name for name in settings.keep}
    return {ours: theirs for ours, theirs in settings.columns.items() if ours not in settings.keep} | kept


def setting_of(table: str, name: str) -> str:
    """The setting that asks for the column ``name`` of a mapping."""
    return f"inputs.tables.{table}." + ("keep" if name.startswith(KEPT_PREFIX) else f"columns.{name}")


def match_header(table: str, header: Sequence[str], mapping: Mapping[str, str]) -> dict[str, list[int]]:
    """Our name -> the positions that bear it. A mapped name comes before our own, which still serves without it."""
    return dict(_match_header(table, tuple(header), tuple(mapping.items())))


@lru_cache(2**6)  # The thousands of files in a folder have one header.
def _match_header(table: str, header: tuple[str, ...], pairs: tuple[tuple[str, str], ...]) -> dict[str, list[int]]:
    mapping = dict(pairs)
    positions: dict[str, list[int]] = {}
    for position, cell in enumerate(header):
        positions.setdefault(name_key(cell), []).append(position)
    keys = {ours: name_key(theirs) for ours, theirs in mapping.items() if theirs}
    found = {ours: positions[key] for ours, key in keys.items() if key in positions}
    # A column that is kept, such as no_show, still means to us what it did.
    kept = {name: found.pop(name) for name in list(found) if name.startswith(KEPT_PREFIX)}
    taken = {position for claimed in found.values() for position in claimed}
    known = [name for name in file_columns(table) if mapping.get(name) != ""]
    synonyms = TOOL_SYNONYMS if table == "suppressions" else SYNONYMS
    synonyms = synonyms | {key: ours for ours, keys in TABLE_SYNONYMS.get(table, {}).items() for key in keys.split()}
    for key, ours in [*((name_key(name), name) for name in known), *synonyms.items()]:
        if ours in known and key in positions and taken.isdisjoint(positions[key]):
            found.setdefault(ours, positions[key])
    for ours in FLAGS.keys() & known:
        flags = {place for key, places in positions.items() if re.fullmatch(FLAGS[ours], key) for place in places}
        if flags := (flags - taken) | set(found.get(ours, [])):
            found[ours] = sorted(flags)
    if prefix := AMENITY_PREFIX if "amenities" in known else CONSENT_PREFIX if table == "members" else None:
        taken.update(*found.values())
        for position, name in enumerate(map(snake_case, header)):
            if name.startswith(prefix) and position not in taken and mapping.get(name) != "":
                found.setdefault(name, []).append(position)
    return found | kept


def likely_meant(table: str, heading: str, candidates: Collection[str]) -> str | None:
    """The column of which ``heading`` is a misspelling. One that only looks alike would do harm if it were mapped."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())
    for name in sorted(candidates):
        ours, theirs = name.split("_"), words
        if column_of(table, name).type in ("date", "timestamp") and words and words[-1] in DATE_WORDS:
            ours, theirs = ([word for word in each if word not in DATE_WORDS] for each in (ours, theirs))
        if theirs and len(ours) == len(theirs) and all(map(_is_same_word, ours, theirs)):
            return name
    return None


def _is_same_word(ours: str, theirs: str) -> bool:
    return ours == theirs or (len(ours) > 4 and theirs not in OTHER_WORDS and OSA.distance(ours, theirs) == 1)
