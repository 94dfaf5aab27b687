"""Spark SQL that reads dates and times in the spellings that a table uses."""

from datetime import date

from nextstay.errors import NextstayError
from nextstay.settings.inputs import TableSettings
from nextstay.sources.columns import column_of
from nextstay.sources.quoting import literal, matches, replaced
from nextstay.steps.ingest.survey import TIME_TYPES, Survey

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(\d{4}|\d\d)"
_END = r"(?:\b|T)"
_UP_TO_12, _OVER_12 = r"(?:0?[1-9]|1[0-2])", r"(?:1[3-9]|2\d|3[01])"

DAY_OR_MONTH_FIRST = rf"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?{_YEAR}{_END}"
# 24/01/31 does not show that the day is first, since it can be the year.
SHOWS_DAY_FIRST = rf"^{_OVER_12}[-/.] ?{_UP_TO_12}[-/.] ?\d{{4}}"
SHOWS_MONTH_FIRST = rf"^{_UP_TO_12}[-/.] ?{_OVER_12}[-/.] ?{_YEAR}{_END}"
NEEDS_ORDER = rf"^(?:{_UP_TO_12}[-/.] ?{_UP_TO_12}[-/.] ?{_YEAR}|{_OVER_12}[-/.] ?{_UP_TO_12}[-/.] ?\d\d){_END}"
WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
# Each is rewritten to year-month-day, with the rest of the text after it.
SPELLINGS = {
    r"^(\d{4})[/.] ?(\d\d?)[/.] ?(\d\d?)": "$1-$2-$3",
    r"^(\d{4})(\d\d)(\d\d)[ T]?(\d\d)(\d\d)(\d\d)": "$1-$2-$3 $4:$5:$6",
    r"^(\d{4})(\d\d)(\d\d)(?:\.0+)?( |$)": "$1-$2-$3$4",
    rf"(?i)^{_DAY}[-/ ]*{_MONTH}[-/, ]*{_YEAR}\b": "$3-$2-$1",
    rf"(?i)^{_MONTH}[-/ ]*{_DAY}[-/, ]+{_YEAR}\b": "$3-$1-$2",
}
HALF_DAY = r"(?i)[ \x{202f}]*([ap])\.?m\b\.?"
ZONE = r"(?i):\d\d(?:[.,]\d+)? ?(?:Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?)$"
# Spark's cast would also take 2026 or 45000 for a year, and guess at zones such as IST.
READABLE = r"^\d{4}-\d\d?-\d\d?(?: \d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?)?)?$"
# Numbers that count from a start: the pattern, the seconds since 1970 of {count}, and whether that is UTC.
COUNTS = (
    (r"^[1-7]\d{4}(?:[.,]\d+)?$", "round(({count} - 25569) * 86400)", False),  # A spreadsheet's days.
    (r"^\d{9,10}(?:\.\d+)?$", "{count}", True),
    (r"^\d{12,13}(?:\.0+)?$", "{count} / 1000", True),
)


def find_date_order(table: str, survey: Survey, settings: TableSettings) -> str | None:
    """The setting, or else the order that the table's dates prove. None if no date depends on it."""
    if settings.date_order:
        return settings.date_order
    names = [name for name in survey.values if column_of(table, name).type in TIME_TYPES]

    def first(pattern: str) -> str | None:
        for name in names:
            if example := survey.example(name, pattern):
                return name if name == "birth_date" else f"{name} {example[:10].split()[0]}"
        return None

    day_first, month_first, unclear = first(SHOWS_DAY_FIRST), first(SHOWS_MONTH_FIRST), first(NEEDS_ORDER)
    remedy = f'Set inputs.tables.{table}.date_order to "day_first" or "month_first", or write dates as 2026-03-31.'
    if day_first and month_first:
        raise NextstayError(
            f"{table} has dates with the day first ({day_first}) and with the month first ({month_first}). {remedy}"
        )
    if unclear and not (day_first or month_first):
        raise NextstayError(f"{table} has dates that do not show which part is the day ({unclear}). {remedy}")
    return "day_first" if day_first else "month_first" if month_first else None


def in_utc(time: str, zone: str | None) -> str:
    return time if zone in (None, "UTC") else f"convert_timezone({literal(str(zone))}, 'UTC', {time})"


def time_from_text(text: str, name: str, survey: Survey, order: str | None, zone: str | None, as_of: date) -> str:
    """A timestamp in UTC, where ``zone`` is that of times which name none. With no ``zone``, the time as written."""
    if not len(survey.values[name]):
        return in_utc(f"try_cast({text} AS TIMESTAMP_NTZ)", zone)

    def has(pattern: str) -> bool:
        return survey.example(name, pattern) is not None

    iso, has_names = text, has(f"(?i){_MONTH}")
    if has(WEEKDAY):
        iso = replaced(iso, WEEKDAY, "")
    if order and (has(DAY_OR_MONTH_FIRST) or has(WEEKDAY)):
        iso = replaced(iso, DAY_OR_MONTH_FIRST, "$3-$2-$1 " if order == "day_first" else "$3-$1-$2 ")
    for pattern, replacement in SPELLINGS.items():
        if has(pattern) or has(WEEKDAY):
            iso = replaced(iso, pattern, replacement)
    iso = f"upper({iso})"
    if has_names:
        for number, month in enumerate(MONTHS, 1):
            iso = f"replace({iso}, '-{month.upper()}-', '-{number}-')"
    if has(HALF_DAY):
        iso = replaced(iso, HALF_DAY, "")
    if not survey.all_match(name, r"^\d{4}"):
        # Nobody is born after the as-of date, and nothing else is dated over 30 years after it.
        last_year = as_of.year % 100 + (0 if name == "birth_date" else 30)
        recent = "|".join(f"{year:02}" for year in range(min(last_year, 99) + 1))
        iso = replaced(replaced(iso, f"^({recent})-", "20$1-"), r"^(\d\d)-", "19$1-")
    iso = "rtrim(" + replaced(iso, r"^(\d{4}-\d\d?-\d\d?)(?:T|[, ]+(?:AT )?)", "$1 ") + ")"
    if has(ZONE):
        # Spark reads a zone only after seconds.
        iso = replaced(iso, r"( \d\d?:\d\d)( ?[-+ZUG])", "$1:00$2")
    iso = f"regexp_extract({iso}, {literal(READABLE)}, 0)"

    shift = ""
    if has(HALF_DAY):
        midnight, afternoon = r"(?i)(?<![:\d])12:[\d:.]+\W*a\.?m", r"(?i)(?<![:\d])(?:0?[1-9]|1[01]):[\d:.]+\W*p\.?m"
        hours = f"CASE WHEN {matches(text, midnight)} THEN -12 WHEN {matches(text, afternoon)} THEN 12 ELSE 0 END"
        shift = f" + make_dt_interval(0, {hours})"
    cases = []
    if zone and has(ZONE):
        cases.append((ZONE, f"cast(try_cast({iso} AS TIMESTAMP_LTZ) AS TIMESTAMP_NTZ){shift}"))
    for pattern, seconds, is_utc in COUNTS:
        if has(pattern):
            count = f"cast(replace({text}, ',', '.') AS DOUBLE)"
            time = f"cast(timestamp_seconds({seconds.format(count=count)}) AS TIMESTAMP_NTZ)"
            cases.append((pattern, time if is_utc else in_utc(time, zone)))
    unzoned = in_utc(f"try_cast({iso} AS TIMESTAMP_NTZ){shift}", zone)
    whens = " ".join(f"WHEN {matches(text, pattern)} THEN {time}" for pattern, time in cases)
    return f"CASE {whens} ELSE {unzoned} END" if cases else unzoned
