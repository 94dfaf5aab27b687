"""Finding known artists in the titles of events.

Nearly every common word is also some band's name, so it is not enough that a name occurs. A title is cut into parts at
its punctuation and at words such as "with". The more ordinary a name is, the more of a part it has to make up.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import ahocorasick

from nextstay.methods.events.names import fold, words

_EVERYDAY = """
    a an the of in on at to for from by is it my our your all no not and with de la le les el en der die das im
    live tour tours touring concert concerts konzert concierto gira tournee show shows gig festival fest party gala
    music musical official special guest guests support friends more tickets ticket sold out free new event presents
    world europe european uk us usa north america american australia australian arena stadium band dj set
    anniversary album release acoustic unplugged tribute experience celebration farewell reunion final edition
    day days night nights evening afternoon matinee weekend tonight early late year years eve nye ages
    christmas xmas holiday holidays halloween easter spring summer autumn fall winter
    monday tuesday wednesday thursday friday saturday sunday
    january february march april may june july august september october november december
"""
EVERYDAY = frozenset(_EVERYDAY.split())
_LISTING = frozenset({",", "/", "and", "x", "y", "et", "und", "b2b", "v", "vs", "versus"})
_ADDING = frozenset({"with", "w", "feat", "ft", "featuring", "plus", "starring", "avec", "con", "mit"})
_DIVIDING = _LISTING | _ADDING | {"at", "presents", "present", "by"}
_TOKEN = re.compile(r"\w+|[,/:;|()\[\]\"“”*@•·–—]|(?<!\w)-|-(?!\w)|[!?](?!\w)")
_POSSESSIVE = re.compile(r"(?<=\w)['’]s\b", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(st|nd|rd|th)?")
# A one-word name is a common word once it stands in the middle of a phrase in this many titles.
COMMON_WORD_TITLES = 3


class _Match(NamedTuple):
    start: int
    end: int
    artist: str


def is_everyday(word: str) -> bool:
    return word in EVERYDAY or bool(_NUMBER.fullmatch(word))


def find_artists(titles: Sequence[str], artists: Iterable[str]) -> list[list[str]]:
    """Each title's artists, headliner first. The titles also show which names are common words, so pass them all."""
    automaton = _automaton(artists)
    if not len(automaton):
        return [[] for _ in titles]
    tokens = [_TOKEN.findall(fold(_POSSESSIVE.sub(";", title))) for title in titles]
    matches = [_occurrences(title, automaton) for title in tokens]
    in_mid_phrase = Counter(
        artist
        for title, found in zip(tokens, matches, strict=True)
        for artist in {match.artist for match in found if not _opens_part(title, match)}
    )
    common = {artist for artist, count in in_mid_phrase.items() if count >= COMMON_WORD_TITLES}
    return [_choose(title, found, common) for title, found in zip(tokens, matches, strict=True)]


def _automaton(artists: Iterable[str]) -> ahocorasick.Automaton:
    # Titles lose their possessives, so that "Ada Quill's Farewell" names Ada Quill. Some lose only the apostrophe.
    spelled = [(words(name), artist) for artist in sorted(artists) for name in {artist, _POSSESSIVE.sub("", artist)}]
    without_article = [(name[1:], artist) for name, artist in spelled if name[:1] == ["the"]]
    automaton = ahocorasick.Automaton()
    for name, artist in spelled + without_article:
        # The spaces make it match whole words only.
        if name and (key := f" {' '.join(name)} ") not in automaton:
            automaton.add_word(key, (len(name), artist))
    automaton.make_automaton()
    return automaton


def _occurrences(title: list[str], automaton: ahocorasick.Automaton) -> list[_Match]:
    """Every name in the title, whatever punctuation stands between its words: leftmost first, then longest."""
    places = [place for place, token in enumerate(title) if token[0].isalnum()]
    text = f" {' '.join(title[place] for place in places)} "
    found = []
    for offset, (length, artist) in automaton.iter(text):
        last = text.count(" ", 0, offset) - 1
        found.append(_Match(places[last - length + 1], places[last] + 1, artist))
    return sorted(found, key=lambda match: (match.start, -match.end))


def _choose(title: list[str], matches: list[_Match], common: set[str]) -> list[str]:
    acts: list[_Match] = []
    plain, opening = [], []
    for match in matches:
        if acts and match.start < acts[-1].end:
            continue
        if all(is_everyday(token) or _divides(token) for token in title[match.start : match.end]):
            plain.append(match)
        elif _is_act(title, match, match.artist in common, is_first=not acts):
            acts.append(match)
        elif match.start == 0 and all(map(is_everyday, _rest_of_part(title[match.end :]))):
            opening.append(match)
    # A band called Live counts when it is listed beside another act, or heads a title that names no other.
    alone = [
        match
        for match in plain
        if _is_divided(title[: match.start][::-1])
        and _is_divided(title[match.end :])
        and not any(act.start < match.end and match.start < act.end for act in acts)
    ]
    if acts:
        acts += [match for match in alone if any(_are_listed(title, *sorted([match, act])) for act in acts)]
    else:
        acts = [match for match in opening + alone if match.start == 0][:1]
    return list(dict.fromkeys(match.artist for match in sorted(acts)))


def _is_act(title: list[str], match: _Match, is_common: bool, is_first: bool) -> bool:
    """Whether a match names a performer, going by the other words in its part of the title."""
    before, after = _rest_of_part(title[: match.start][::-1]), _rest_of_part(title[match.end :])
    lead_in = title[match.start - len(before) - 1] if match.start > len(before) else ""
    if not is_first and "tour" in after and lead_in not in _DIVIDING:
        return False  # It is in the tour's name.
    if sum(token != "the" for token in title[match.start : match.end]) > 1:
        return True
    if is_common:
        return not before and not after
    if not all(map(is_everyday, before)):
        return False
    return all(map(is_everyday, after)) or (not before and (is_first or lead_in in _DIVIDING))


def _are_listed(title: list[str], first: _Match, second: _Match) -> bool:
    """Whether two matches are joined only by words that list performers, such as "and" or "with"."""
    between = title[first.end : second.start]
    is_added = not all(map(is_everyday, title[first.start : first.end]))  # Not so in "Christmas with …".
    return bool(between) and all(token in _LISTING or (is_added and token in _ADDING) for token in between)


def _opens_part(title: list[str], match: _Match) -> bool:
    return all(map(is_everyday, _rest_of_part(title[: match.start][::-1])))


def _divides(token: str) -> bool:
    return token in _DIVIDING or not token[0].isalnum()


def _is_divided(tokens: list[str]) -> bool:
    return not tokens or _divides(tokens[0])


def _rest_of_part(tokens: list[str]) -> list[str]:
    return tokens[: next((place for place, token in enumerate(tokens) if _divides(token)), len(tokens))]
