"""Comparing names across spellings."""

import re
import unicodedata
from functools import lru_cache

# Letters that Unicode does not take apart into a base and an accent, and marks that do not divide a word.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "&": " and ", "+": " and ", "_": " "}
    | dict.fromkeys("'’‘`.")
    | dict.fromkeys(map(chr, range(0x300, 0x370)))
)
_WORD = re.compile(r"\w+")


def fold(text: str) -> str:
    """In lower case, without accents, apostrophes and full stops, and with "and" spelled out."""
    return unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


@lru_cache(maxsize=2**16)
def name_key(text: str) -> str:
    """Returns a key that is equal for different spellings of a name. A name of punctuation alone is its own key."""
    return " ".join(words(text)) or text.strip()
