"""Who performs at an event: those whom its source lists, or else the teams or artists in its title."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from nextstay.methods.events.artists import find_artists, is_everyday
from nextstay.methods.events.names import name_key, words

_VERSUS = re.compile(r"\s(?:vs?\.?|v/s|versus|contre|contra|contro|gegen|tegen|mot)\s|\svs\.", re.IGNORECASE)
# These also divide a title from its subtitle or place, so they need more evidence of a match.
_MAYBE_VERSUS = re.compile(r"\s(?:[-–—/x@]|at)\s", re.IGNORECASE)
_PART_END = re.compile(r"\s[-–—@]\s|\sat\s|[:;|,()\[\]*]", re.IGNORECASE)
_TEAM_SUFFIX = re.compile(r"(?:\s+(?:tickets?|live|20\d\d(?:[-/]\d+)?))+$", re.IGNORECASE)
_CLUB_WORDS = frozenset({"fc", "afc", "cf", "the"})
_SPORT = re.compile(r"sport|football|soccer|rugby|hockey|basket|baseball|handball|volley|cricket", re.IGNORECASE)
# Only the start of a title is searched, which bounds the time that one can take.
MAX_TITLE_LENGTH = 500


class Billing(NamedTuple):
    """What a source says about who performs at an event."""

    title: str
    category: str | None = None
    city: str | None = None
    listed: Sequence[str] | None = None


@lru_cache(maxsize=2**16)
def performer_key(name: str) -> str:
    """Returns a key that is equal for spellings of one performer, such as "Liverpool FC" and "liverpool"."""
    return " ".join(word for word in words(name) if word not in _CLUB_WORDS) or name_key(name)


def find_performers(billings: Sequence[Billing], artists: Iterable[str]) -> list[list[str]]:
    """Each billing's performers, headliner first, with one spelling for each performer throughout."""
    titles = [" ".join(billing.title[:MAX_TITLE_LENGTH].split()) for billing in billings]
    teams = {title: _opponents(title) for title in dict.fromkeys(titles)}
    bills = dict(zip(teams, find_artists(list(teams), artists), strict=True))
    known_teams = {performer_key(team) for pair in teams.values() for team in pair}
    found = []
    for billing, title in zip(billings, titles, strict=True):
        sides, acts = teams[title], bills[title]
        is_sport = bool(_SPORT.search(billing.category or ""))
        listed = [name.strip() for name in billing.listed or () if name and name.strip()]
        # A band may have "vs" in its name, and two bands may share a bill under it.
        if sides and not is_sport and (any(_VERSUS.search(act) for act in acts) or _each_opens_with(sides, acts)):
            sides = []
        elif not sides:
            sides = _likely_opponents(title, known_teams, is_sport)
        # "Coldplay - Chicago" names the city, not the band.
        acts = acts[:1] + [act for act in acts[1:] if name_key(act) != name_key(billing.city or "")]
        found.append(listed or sides or acts)
    spelling: dict[str, str] = {}
    key = {name: performer_key(name) for names in found for name in names}
    for name in sorted(key, key=lambda name: (name.isupper() or name.islower(), name)):
        spelling.setdefault(key[name], name)
    return [list(dict.fromkeys(spelling[key[name]] for name in names)) for names in found]


def _opponents(title: str) -> list[str]:
    first, *others = _VERSUS.split(title)
    sides = [_PART_END.split(first)[-1], *(_PART_END.split(side)[0] for side in others)]
    if first.endswith(")"):  # "Rangers (Scotland) v …"
        sides[0] = _PART_END.split(first.rpartition("(")[0])[-1]
    sides = [_TEAM_SUFFIX.sub("", side.strip()) for side in sides]
    return sides if others and all(_could_be_team(side) for side in sides) else []


def _likely_opponents(title: str, known_teams: set[str], is_sport: bool) -> list[str]:
    parts = [part.strip() for part in _MAYBE_VERSUS.split(title.rpartition(": ")[2])]
    for pair in pairwise(parts):
        if all(performer_key(part) in known_teams for part in pair):
            return list(pair)
    is_plain_pair = len(parts) == 2 and all(words(part) and not is_everyday(words(part)[-1]) for part in parts)
    return parts if is_sport and is_plain_pair else []


@lru_cache(maxsize=2**16)
def _could_be_team(side: str) -> bool:
    """Whether a side can be a team's name. "Live" in "Henry V Live" cannot, nor can a placeholder such as "TBC"."""
    name = words(side)
    is_country = name in (["usa"], ["australia"], ["america"])
    return is_country or not (all(map(is_everyday, name)) or name in (["tbc"], ["tba"], ["tbd"]))


def _each_opens_with(sides: list[str], acts: list[str]) -> bool:
    """Whether each side is one of the acts, followed by nothing but everyday words."""
    names = [performer_key(act).split() for act in acts]
    return all(
        any(side[: len(name)] == name and all(map(is_everyday, side[len(name) :])) for name in names)
        for side in (performer_key(side).split() for side in sides)
    )
