"""How a table writes its dates and numbers. Whether 01/02/2026 is in January depends on the table's other rows."""

from dataclasses import dataclass

from nextstay.errors import NextstayError
from nextstay.settings.inputs import TableSettings


@dataclass(frozen=True)
class Formats:
    date_order: str = "day_first"
    decimal_mark: str = "."


class Clues(dict[str, str]):
    """What the cells have shown, each with an example.

    The keys are "day_first", "month_first" and "unclear order" for dates, and ".", ",", "unclear ." and "unclear ,"
    for numbers. Of several examples the least is kept, so that a message does not depend on the order of the rows.
    """

    def add(self, clue: str, example: str) -> None:
        self[clue] = min(example, self.get(clue, example))


def detect_formats(table: str, clues: Clues, settings: TableSettings, has_semicolons: bool) -> Formats:
    """The settings, or else what the cells prove. Raises if a value depends on a guess."""
    return Formats(
        settings.date_order or _date_order(table, clues),
        settings.decimal_mark or _decimal_mark(table, clues, has_semicolons),
    )


def _date_order(table: str, clues: Clues) -> str:
    day_first, month_first, unclear = map(clues.get, ("day_first", "month_first", "unclear order"))
    remedy = f'Set inputs.tables.{table}.date_order to "day_first" or "month_first", or write dates as 2026-03-31.'
    if day_first and month_first:
        raise NextstayError(
            f"{table} has dates with the day first ({day_first}) and with the month first ({month_first}). {remedy}"
        )
    if unclear and not (day_first or month_first):
        raise NextstayError(f"{table} has dates that do not show which part is the day ({unclear}). {remedy}")
    return "month_first" if month_first else "day_first"


def _decimal_mark(table: str, clues: Clues, has_semicolons: bool) -> str:
    """The mark by which to read 1,234 and 1.234. Other numbers show their own."""
    shown = clues.keys() & {".", ","}
    unclear = {mark: clues[f"unclear {mark}"] for mark in ".," if f"unclear {mark}" in clues}
    if shown == {","} and (has_semicolons or "." not in unclear):
        return ","
    if shown == {"."} or not unclear or not (has_semicolons or "," in shown or "," in unclear):
        return "."
    raise NextstayError(
        f"{table} has numbers that do not show whether the mark separates decimals or thousands "
        f'({min(unclear.values())}). Set inputs.tables.{table}.decimal_mark to "." or ",".'
    )
