"""How single values are spelled. The patterns mean the same to Python and to RE2, which Arrow uses."""

import re
import unicodedata
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
import pycountry

# In lower case.
TRUE_WORDS = ("true", "t", "yes", "y", "1", "1.0")
FALSE_WORDS = ("false", "f", "no", "n", "0", "0.0")
NO_CONSENT_WORDS = (*FALSE_WORDS, "unsubscribed", "cleaned", "opted_out", "opted out", "opted-out")
# What databases and data frames write for no value. Letter case matters (Nan is a city), and NA is Namibia.
NULL_WORDS = ("", "NULL", "null", "\\N", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "None", "<NA>")
# Trimmed from both ends of every value: spaces of all kinds, and what old exports pad with.
BLANKS = " \t\r\n\x00\x1a\u00a0\u200b\u202f\u3000\ufeff"

# A spreadsheet writes the id 123 as 123.0, and guards leading zeros as ="007". The id is one of the two groups.
WRAPPED_ID = r'^(?:([0-9]+)[.,]0+|="(.*)")$'
# A long id after a spreadsheet has rounded it, or a float above 2**53, which cannot hold every whole number.
ROUNDED_ID = (
    r"^[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+$|^[0-9][.,][0-9]+[eE][0-9]+$"
    r"|^(?:[0-9]{17,}|9(?:00[7-9]|0[1-9][0-9]|[1-9][0-9][0-9])[0-9]{12})[.,]0+$"
)

MAX_FIELD_CHARACTERS = 131_072
LONG_VALUE = f"a value over the limit of {MAX_FIELD_CHARACTERS:,} characters"
# A batch has this column if its rows have more or fewer cells than the header. It holds all their cells, between tabs.
IS_RAGGED = "_is_ragged"
# A batch has this column if its rows can come from several files. It holds each row's.
FILE = "_file"

_LETTER = r"[^\x00-\x2c./:-@\[-^`{-\x7f]"
# The first label is anything but a digit and an x, so that picture@2x.png stays.
_LABEL = rf"(?:[0-9]|[0-9]x{_LETTER}+|[0-9][0-9a-wyzA-Z-]{_LETTER}*|[^\x00-@\[-`{{-\x7f]{_LETTER}*)"
ADDRESS = rf'[^\s@<>()\[\],;:"/=?&|]{{1,64}}(?:@|%40){_LABEL}(?:\.{_LETTER}+){{0,8}}\.[^\x00-@\[-`{{-\x7f]{{2,}}'
ADDRESS_MASK = "[email]"

# Names in everyday use that ISO 3166 does not list.
_COUNTRY_NAMES = {
    "GB": "UK, Great Britain, Britain, England, Scotland, Wales, Northern Ireland",
    "AE": "UAE", "BN": "Brunei", "CD": "DR Congo, Democratic Republic of the Congo", "CI": "Ivory Coast",
    "CV": "Cape Verde", "FM": "Micronesia", "KR": "Korea, Republic of Korea", "MK": "Macedonia", "MM": "Burma",
    "MO": "Macau", "NL": "Holland", "PS": "Palestine", "RU": "Russia", "SZ": "Swaziland", "TL": "East Timor",
    "TR": "Turkey", "VA": "Vatican, Vatican City", "VI": "US Virgin Islands", "XK": "Kosovo, XKX",
}  # fmt: skip


def mask_addresses(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, ADDRESS, ADDRESS_MASK)


def masked(text: str) -> str:
    """``text`` without email addresses, for a message. A ``Message`` that has none keeps its parts."""
    without = text.encode(errors="replace").decode()
    if "@" in without or "%" in without:  # Arrow compiles the long pattern anew for every call.
        without = mask_addresses(pa.array([without]))[0].as_py()
    return text if without == text else without


def plain_names(texts: pa.Array) -> pa.Array:
    """Names that look the same are stored the same: accents with their letters, and plain spaces."""
    return pc.replace_substring(pc.utf8_normalize(texts, "NFC"), "\u00a0", " ")


def country_code(text: str) -> str:
    """The two-letter code for an English name or a code of two or three letters. Anything else stays as it is."""
    return _country_codes().get(_country_key(text), text.strip())


def is_unknown_country_name(text: str) -> bool:
    """Short or numbered values are taken for somebody's own codes."""
    is_name = len(text) > 3 and text not in NULL_WORDS and not re.search(r"[\d@\[]", text)
    return is_name and _country_key(text) not in _country_codes()


def _country_key(text: str) -> str:
    words = re.findall(r"\w+", re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold())
    if len(words) > 1:
        words = ["saint" if word == "st" else word for word in words if word not in ("the", "and")]
    return "".join(words)


@cache
def _country_codes() -> dict[str, str]:
    fields = ("alpha_2", "alpha_3", "name", "official_name", "common_name")
    names = [(name, code) for code, listed in _COUNTRY_NAMES.items() for name in listed.split(", ")]
    for country in pycountry.countries:
        names += [(name, country.alpha_2) for field, name in country if field in fields]
    return {_country_key(name): code for name, code in names}
