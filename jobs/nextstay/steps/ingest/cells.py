"""Spark SQL that turns one cell into its column's type: first cleaned, then parsed. What does not parse is NULL."""

from dataclasses import dataclass
from datetime import date

import pyarrow as pa

from nextstay.settings.inputs import TableSettings
from nextstay.sources.columns import column_of, is_id
from nextstay.sources.quoting import literal, literals, matches, replaced
from nextstay.sources.rows import is_local_time
from nextstay.sources.values import (
    ADDRESS,
    ADDRESS_MASK,
    BLANKS,
    FALSE_WORDS,
    NULL_WORDS,
    TRUE_WORDS,
    WRAPPED_ID,
    country_code,
    plain_names,
)
from nextstay.steps.ingest.dates import find_date_order, in_utc, time_from_text
from nextstay.steps.ingest.numbers import find_decimal_mark, number_from_text
from nextstay.steps.ingest.sources import Source
from nextstay.steps.ingest.survey import NUMBER_TYPES, TIME_TYPES, Survey

SPARK_TYPES = {"text": "STRING", "long": "BIGINT", "bool": "BOOLEAN", "timestamp": "TIMESTAMP_NTZ"}
# Also no value, in a column that is not text.
NO_NUMBER_OR_DATE = ("NA", "na", "-", "--", "–", "—", "0000-00-00", "0000-00-00 00:00:00")
LOWER_CASE_COLUMNS = ("gender", "amenities")
# A performer's name can hold a comma.
LIST_SEPARATORS = {"amenities": r"[,;|\n]", "performers": r"[;|\n]"}


def spark_type(kind: str) -> str:
    return "ARRAY<STRING>" if kind == "list of text" else SPARK_TYPES.get(kind, kind.upper())


@dataclass(frozen=True)
class CellReader:
    table: str
    survey: Survey
    date_order: str | None
    decimal_mark: str
    time_zone: str | None
    as_of: date

    @classmethod
    def of(
        cls, table: str, sources: list[Source], survey: Survey, settings: TableSettings, as_of: date
    ) -> "CellReader":
        has_semicolons = any(source.layout.separator == ";" for source in sources)
        mark = find_decimal_mark(table, survey, settings, has_semicolons)
        return cls(table, survey, find_date_order(table, survey, settings), mark, settings.time_zone, as_of)

    @property
    def countries(self) -> dict[str, str]:
        """The table's spellings of countries, with their codes."""
        spellings = self.survey.values["country"].to_pylist() if "country" in self.survey.values else []
        return {spelling: country_code(spelling) for spelling in sorted(spellings)}

    def trimmed(self, cell: str, name: str, stored: pa.DataType) -> str:
        """Without blanks around it, and in a type that the next stage takes."""
        if stored == pa.string():
            return f"btrim({cell}, {literal(BLANKS)})"
        if pa.types.is_floating(stored):
            return f"nanvl({cell}, NULL)"
        return f"cast({cell} AS STRING)" if column_of(self.table, name).type == "text" else cell

    def cleaned(self, cell: str, name: str, stored: pa.DataType) -> str:
        """NULL if it stands for no value, and with no address in it: fit to be shown in a rejected row."""
        if pa.types.is_list(stored):
            return f"transform({cell}, item -> {_masked('item')})"
        if stored != pa.string():
            return cell
        kind = column_of(self.table, name).type
        no_value = [*NULL_WORDS, *(NO_NUMBER_OR_DATE if kind in TIME_TYPES + NUMBER_TYPES else ())]
        return f"if({cell} IN ({literals(no_value)}), NULL, {_masked(cell)})"

    def parsed(self, cell: str, name: str, stored: pa.DataType) -> str:
        kind, is_text = column_of(self.table, name).type, stored == pa.string()
        if kind in TIME_TYPES:
            return f"cast({self._time(cell, name, stored)} AS {spark_type(kind)})"
        if kind in NUMBER_TYPES:
            number = number_from_text(cell, self.table, name, self.survey, self.decimal_mark) if is_text else cell
            return f"cast({number} AS DOUBLE)"
        if kind == "bool":
            return (
                f"CASE WHEN lower({cell}) IN ({literals(TRUE_WORDS)}) THEN true "
                f"WHEN lower({cell}) IN ({literals(FALSE_WORDS)}) THEN false END"
            )
        if kind == "list of text":
            return _list(cell, name, is_text)
        if is_id(name) and is_text:
            could_be_wrapped = f"contains({cell}, '.') OR contains({cell}, ',') OR startswith({cell}, '=')"
            return f"if({could_be_wrapped}, nullif({replaced(cell, WRAPPED_ID, '$1$2')}, ''), {cell})"
        if changes := [pair for pair in self._respellings(name) if pair[0] != pair[1]]:
            return f"coalesce(try_element_at(map({', '.join(map(literals, changes))}), {cell}), {cell})"
        return f"lower({cell})" if name in LOWER_CASE_COLUMNS or column_of(self.table, name).values else cell

    def _respellings(self, name: str) -> list[tuple[str, str]]:
        """The values of a column that campaigns filter by and that has few, each with the form that is stored."""
        if name == "country":
            return list(self.countries.items())
        written = self.survey.values.get(name, pa.array([], pa.string()))
        return sorted(zip(written.to_pylist(), plain_names(written).to_pylist(), strict=True))

    def _time(self, cell: str, name: str, stored: pa.DataType) -> str:
        zone = None if is_local_time(self.table, name) else self.time_zone
        if stored == pa.string():
            return time_from_text(cell, name, self.survey, self.date_order, zone, self.as_of)
        has_zone = pa.types.is_timestamp(stored) and stored.tz
        return in_utc(f"cast({cell} AS TIMESTAMP_NTZ)", None if has_zone else zone)


def _masked(text: str) -> str:
    return f"if(contains({text}, '@') OR contains({text}, '%40'), {replaced(text, ADDRESS, ADDRESS_MASK)}, {text})"


def _list(cell: str, name: str, is_text: bool) -> str:
    """From a list, from JSON or Python's spelling of one, or from names with separators between them."""
    items = cell
    if is_text:
        unbracketed = replaced(cell, r"^\{(.*)\}$|^\[(?!email\])(.*)\]$", "$1$2")
        split = f"split({unbracketed}, {literal(LIST_SEPARATORS.get(name, '[;|]'))})"
        is_json = matches(cell, r"^\[\s*[\x22']")
        items = f"coalesce(if({is_json}, from_json({cell}, 'ARRAY<STRING>'), NULL), {split})"
    item = replaced(f"btrim(item, {literal(BLANKS)})", '^"([^"]*)"$', "$1")
    item = f"lower({item})" if name in LOWER_CASE_COLUMNS else item
    return f"array_distinct(filter(transform({items}, item -> {item}), item -> item != ''))"
