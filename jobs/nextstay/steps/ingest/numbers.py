"""Spark SQL that reads numbers in the spellings that a table uses."""

import pycountry

from nextstay.errors import NextstayError
from nextstay.settings.inputs import TableSettings
from nextstay.sources.columns import AMENITY_PREFIX, column_of
from nextstay.sources.quoting import literals, matches, replaced
from nextstay.sources.values import FALSE_WORDS, TRUE_WORDS
from nextstay.steps.ingest.survey import NUMBER_TYPES, Survey

_SYMBOLS = r"[$€£¥₹°* \x{a0}\x{202f}]"
# Signs and units around a number, and spaces or apostrophes between its thousands.
DECORATION = rf"(?i)(?<=^[-+(]?){_SYMBOLS}+|(?:{_SYMBOLS}|stars?)+(?=\)?$)|[ '’\x{{a0}}\x{{202f}}](?=\d{{3}}(?!\d))"
_CURRENCY = "|".join(sorted(currency.alpha_3 for currency in pycountry.currencies))
_BESIDE = rf"(?:[^\pL\d.,]|{_CURRENCY})*"
# The letters of the positive and the negative side.
HEMISPHERES = {"latitude": "NS", "longitude": "EW"}


def _spelling(mark: str, has_thousands: bool) -> str:
    other = "," if mark == "." else "."
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}})*[{other}]\d{{3}}" if has_thousands else r"\d*"
    return rf"^[-+]?(?:{whole})(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?$"


def _has_thousands(table: str, name: str) -> bool:
    """Coordinates, stars and ratings never reach 1,000, so their mark is a decimal one whichever it is."""
    limit = column_of(table, name).max
    return limit is None or limit >= 1000


def find_decimal_mark(table: str, survey: Survey, settings: TableSettings, has_semicolons: bool) -> str:
    """The mark by which to read 1,234 and 1.234. Other numbers show their own."""
    if settings.decimal_mark:
        return settings.decimal_mark
    names = [name for name in survey.values if column_of(table, name).type in NUMBER_TYPES]
    shown, unclear = set(), {}
    for name in names:
        for mark, other in (".,", ",."):
            if survey.example(name, rf"\d[{mark}](?:\d\d?|\d{{4,}})\D*$|\d[{other}]\d{{3}}[{mark}]\d|^-?0[{mark}]\d"):
                shown.add(mark)
            if example := survey.example(name, rf"^{_BESIDE}[1-9]\d{{0,2}}[{mark}]\d{{3}}{_BESIDE}$"):
                if not _has_thousands(table, name):
                    shown.add(mark)
                # In a column of whole numbers, 12,500 can only be thousands.
                elif mark == "." or column_of(table, name).type in ("float", "double") or has_semicolons:
                    unclear[mark] = f"{name} {example}"
    if shown == {","} and (has_semicolons or "." not in unclear):
        return ","
    if shown == {"."} or not unclear or not (has_semicolons or "," in shown or "," in unclear):
        return "."
    raise NextstayError(
        f"{table} has numbers that do not show whether the mark separates decimals or thousands "
        f'({min(unclear.values())}). Set inputs.tables.{table}.decimal_mark to "." or ",".'
    )


def number_from_text(text: str, table: str, name: str, survey: Survey, mark: str) -> str:
    has_thousands = _has_thousands(table, name)
    if survey.all_match(name, r"^-?\d+\.\d+$") and (mark == "." or not has_thousands):
        return f"try_cast({text} AS DOUBLE)"
    bare = f"translate({text}, '−０１２３４５６７８９．，', '-0123456789.,')"
    if survey.example(name, _CURRENCY):
        bare = replaced(bare, f"^(?:{_CURRENCY})|(?:{_CURRENCY})$", "")
    if (sides := HEMISPHERES.get(name)) and survey.example(name, f"[{sides}]$"):
        for side, sign in zip(sides, "+-", strict=True):
            bare = replaced(bare, rf"^(\d.*){side}$", f"{sign}$1")
    bare = replaced(bare, DECORATION, "")
    if survey.example(name, r"\(|-$"):
        # Accounts write a negative number as (12) or 12-.
        bare = replaced(bare, r"^\((.*)\)$|^(.*\d)-$", "-$1$2")
    readings = {".": f"replace({bare}, ',', '')", ",": f"translate({bare}, ',.', '.')"}
    cases = [
        f"WHEN {matches(bare, _spelling(candidate, has_thousands))} THEN {readings[candidate]}"
        for candidate in sorted(readings, key=lambda candidate: candidate != mark)
    ]
    if name.startswith(AMENITY_PREFIX):
        cases.append(f"WHEN lower({text}) IN ({literals([*TRUE_WORDS, 'x', '✓', '✔'])}) THEN '1'")
        cases.append(f"WHEN lower({text}) IN ({literals(FALSE_WORDS)}) THEN '0'")
    return f"try_cast(CASE {' '.join(cases)} END AS DOUBLE)"
