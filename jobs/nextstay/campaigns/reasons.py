"""Reasons, dates and prices in the member's language."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache

import pycountry
from babel import Locale, UnknownLocaleError
from babel.dates import format_date, format_skeleton
from babel.numbers import format_currency, format_decimal

from nextstay.campaigns.wordings import BUILT_IN, Templates
from nextstay.settings.base import suggestion

_BLANK = re.compile(r"\{(detail|km)\}")


@dataclass(frozen=True)
class Wording:
    code: str
    template: str
    language: str  # The member's, or "en" if theirs has no wording.

    def fill(self, detail: str, km: float = 0) -> str:
        distance = local_distance(km, self.language) if km else ""
        return _BLANK.sub(lambda blank: detail if blank[1] == "detail" else distance, self.template)


@cache
def language_code(text: str) -> str:
    """The ISO 639 code of "FR", "fr-CA", "fra" or "French". Any other word comes back in lower case."""
    word = re.split(r"[-_ ]", text.strip().lower())[0]
    if len(word) <= 2:
        return word
    # Codes first: "Fre" and "Eng" could also be the names of small languages.
    found = (pycountry.languages.get(**{key: word}) for key in ("alpha_3", "bibliographic", "name"))
    return next((getattr(language, "alpha_2", word) for language in found if language), word)


def check_templates(templates: Templates) -> Templates:
    english = BUILT_IN["en"]
    for language, wordings in templates.items():
        for code, wording in wordings.items():
            if code not in english:
                hint = suggestion(code, english) or f" The codes: {', '.join(english)}."
                raise ValueError(f"{language}: there is no reason {code!r}.{hint}")
            allowed = [blank[0] for blank in _BLANK.finditer(english[code])]
            if not set(re.findall(r"\{\w*\}|[{}]", wording)) <= set(allowed):
                blanks = " and ".join(allowed) or "nothing"
                raise ValueError(f"{language}.{code}: it can hold {blanks} in braces, and nothing else")
    return templates


def codes_without(blank: str, layers: list[Templates]) -> set[str]:
    """The codes of which some wording lacks this blank. ``layers`` are the user's own wordings."""
    # The built-in booked_before does not count, since stayed_in gives the month of a stay in its place.
    built_in = {code: text for code, text in BUILT_IN["en"].items() if code != "booked_before"}
    tables = [built_in, *(wordings for layer in layers for wordings in layer.values())]
    codes = {code for table in tables for code, text in table.items() if blank not in text}
    return codes | {"booked_before"} if "stayed_in" in codes else codes


def find_wording(codes: Sequence[str], language: str, layers: list[Templates]) -> Wording:
    """A wording in the member's own variety, such as fr-CA, or else in their language, or else in English.

    Later layers override earlier ones. Within a layer, the first of ``codes`` that has a wording is used.
    """
    variety = language_tag(language or "en")
    return next(
        Wording(code, wordings[code], variety if wanted == language_code(variety) else wanted)
        for wanted in (variety, language_code(variety), "en")
        for layer in [*reversed(layers), BUILT_IN]
        for code in codes
        for name, wordings in layer.items()
        if language_tag(name) == wanted and code in wordings
    )


@cache
def language_tag(language: str) -> str:
    """The usual spelling of a language, with its region if it has one: "fr" or "fr-CA"."""
    parts = re.split(r"[-_]", language.strip())[1:]
    return "-".join([language_code(language), *(part.upper() if len(part) == 2 else part.title() for part in parts)])


def local_day(day: date, language: str) -> str:
    return format_date(day, "full", _locale(language))


def local_month(day: date, language: str) -> str:
    return format_skeleton("yMMMM", day, locale=_locale(language))


def local_distance(km: float, language: str) -> str:
    return format_decimal(km, "0.#", locale=_locale(language))


def local_price(price: float, currency: str, language: str) -> str:
    """A whole price has no decimals."""
    locale = _locale(language)
    if price % 1:
        return format_currency(price, currency, locale=locale)
    pattern = locale.currency_formats["standard"].pattern.replace(".00", "")
    return format_currency(price, currency, pattern, locale, currency_digits=False)


@cache
def _locale(language: str) -> Locale:
    for name in (language_tag(language), language_code(language)):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(name, sep="-")
    return Locale("en")
