"""Where the input tables are, how they are spelled, and when they are too poor to use."""

import re
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, field_validator, model_validator

from nextstay.connections import checked_name
from nextstay.settings.base import Section, suggestion


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding. Windows in Western Europe and America uses 'cp1252'") from None
    return name


def _known_zone(name: str) -> str:
    if name != "UTC" and name not in (zones := available_timezones()):
        raise ValueError(f"{name!r} is not a time zone like 'Europe/Paris'.{suggestion(name, zones)}")
    return name


def _stored_name(name: str) -> str:
    """ "Rate Code" is stored as rate_code."""
    if not (stored := re.sub(r"[\W_]+", "_", name.casefold()).strip("_")):
        raise ValueError(f"{name!r} is not the name of a column")
    return stored


KeptName = Annotated[str, AfterValidator(_stored_name)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]
TimeZone = Annotated[str, AfterValidator(_known_zone)]
Currency = Annotated[str, AfterValidator(lambda code: code.strip().upper())]
MemberId = Annotated[str, BeforeValidator(lambda given: str(given).strip() if type(given) in (int, str) else given)]
DateOrder = Literal["day_first", "month_first"]
DecimalMark = Literal[".", ","]


class TableSettings(Section):
    path: str | None = None
    """The table's file or folder, if it is not named after the table. A relative path starts at the input folder."""
    connection: Annotated[str, AfterValidator(checked_name)] | None = None
    """The environment variable that holds the database's URL or, under Airflow, the Connection. See databases.md."""
    query: str | None = None
    """The SQL query that gives the table's rows, in the place of files."""
    iceberg_table: str | None = None
    """In the place of a query, a table in the Iceberg catalog that connection names, such as "sales.bookings"."""
    columns: dict[str, str] = {}
    """Our name for a column, and the name that it has in your files: member_id = "Guest No". With "" it is not read."""
    select: str | None = None
    """DuckDB SQL over the files' raw rows, before the mapping: "select * from source where kind <> 'test'"."""
    keep: list[KeptName] = []
    """Your own columns of bookings, members or hotels to store under these names: ["channel", "rate_code"]."""
    ignore: list[str] = []
    """Columns of members that speak of consent, opt-outs or bounces, but have no bearing on email: ["gdpr_export"]."""
    sheet: str | None = None
    """The sheet to read, if several sheets of a workbook have the table's columns."""
    encoding: Encoding | None = None
    """Overrides inputs.encoding for this table."""
    date_order: DateOrder | None = None
    """Overrides inputs.date_order for this table."""
    decimal_mark: DecimalMark | None = None
    """Overrides inputs.decimal_mark for this table."""
    time_zone: TimeZone | None = None
    """Overrides inputs.time_zone for this table."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.iceberg_table:
            if not self.connection or self.query or self.path:
                raise ValueError("iceberg_table needs the connection of its catalog, and neither a path nor a query")
        elif (self.connection or self.query is not None) and not (self.connection and (self.query or "").strip()):
            raise ValueError("a table in a database needs both connection and query")
        if self.query and self.path:
            raise ValueError("a table comes from a path or from a query. Remove one of them")
        if self.query and self.select:
            raise ValueError("select is for files. For a table in a database, write the same into its query")
        return self


def _check_kept_names(table: str, names: list[str]) -> None:
    from nextstay.contracts import KEEPING_TABLES, contract, file_columns

    if names and table not in KEEPING_TABLES:
        raise ValueError(f"{table} cannot keep columns. Only these can: {', '.join(KEEPING_TABLES)}")
    for name in names:
        if name in (*contract(table).columns, *file_columns(table), "member_id", "former_member_id", "given_id"):
            raise ValueError(
                f"{table} cannot keep {name}, which is a name of ours. If yours means something else, keep it as "
                f'our_{name}, and map that: our_{name} = "{name}"'
            )
        if names.count(name) > 1:
            raise ValueError(f"{table} keeps {name} twice")


class InputSettings(Section):
    encoding: Encoding = "utf-8"
    """The encoding of text files that have no byte-order mark, such as "cp1252"."""
    date_order: DateOrder | None = None
    """How to read 01/02/2026: "day_first" or "month_first". Needed only if the table's other dates do not show it."""
    decimal_mark: DecimalMark | None = None
    """How to read 1,234 and 1.234: "." or ",". Needed only if the table's other numbers do not show it."""
    time_zone: TimeZone = "UTC"
    """The zone of times that name none, such as "Europe/Paris". Events keep their venue's local time."""
    cancelled_statuses: list[str] = ["cancelled", "canceled", "cancel", "cancellation", "cxl", "void", "voided"]
    """A booking is not a stay if its status holds one of these words. Usual ones, such as "no show", need no entry."""
    stay_statuses: list[str] = []
    """Whole statuses that count as stays, besides usual ones such as "confirmed". An unknown status never does."""
    currency: Currency | None = None
    """The currency of revenue, and of amounts that name none, such as "EUR". Needed only if amounts name several."""
    currency_rates: dict[Currency, PositiveFloat] = {}
    """What one unit of each other currency is worth in inputs.currency: { USD = 0.9, JPY = 0.006 }."""
    member_id_is_address: bool = False
    """For guests whose only key is their email address. Their id is then a keyed hash of it."""
    max_rejected_share: float = Field(0.05, ge=0, le=1)
    """A run stops if a larger share of bookings is rejected. Duplicates and later bookings do not count."""
    max_lost_share: float = Field(0.2, ge=0, le=1)
    """A run stops if bookings, hotels or members have shrunk by more than this since the last run. Others warn."""
    max_booking_age_days: int = Field(7, ge=0)
    """A run stops if the newest booking is more than this many days older than the as-of date."""
    not_people: list[MemberId] = []
    """Ids of agencies and shared profiles, besides those that are found. See accounts.md."""
    people: list[MemberId] = []
    """Ids of accounts that count as people, whatever their bookings look like."""
    tables: dict[str, TableSettings] = {}
    """Settings of one table, under [inputs.tables.bookings] and so on. See inputs.md."""

    @field_validator("tables")
    @classmethod
    def _refuse_unknown_names(cls, tables: dict[str, TableSettings]) -> dict[str, TableSettings]:
        if not tables:
            return tables
        # Imported here because contracts load Arrow, and most settings files name no table.
        from nextstay.contracts import file_columns, input_tables

        for table, settings in tables.items():
            if table not in input_tables():
                raise ValueError(f"there is no input table {table!r}.{suggestion(table, input_tables())}")
            known = [*file_columns(table), *settings.keep]
            _check_kept_names(table, settings.keep)
            for ours, theirs in settings.columns.items():
                prefix = {"hotels": "amenity_", "members": "consent_"}.get(table)
                if ours not in known and not (prefix and ours.startswith(prefix)):
                    hint = f' Our name goes first: {theirs} = "{ours}".' if theirs in known else suggestion(ours, known)
                    raise ValueError(f"{table} has no column {ours!r}.{hint}")
        return tables

    @model_validator(mode="after")
    def _check_accounts(self) -> Self:
        if both := set(self.people) & set(self.not_people):
            raise ValueError(f"{min(both)!r} is in both people and not_people")
        if any("@" in member_id for member_id in (*self.people, *self.not_people)):
            raise ValueError("people and not_people take member ids, not email addresses")
        return self

    @property
    def needs_folder(self) -> bool:
        """False if bookings and hotels come through a connection, and no table has a path."""
        are_connected = self.of("bookings").connection and self.of("hotels").connection
        return not are_connected or any(table.path for table in self.tables.values())

    def of(self, table: str) -> TableSettings:
        """The table's settings, with the general ones filled in."""
        own = self.tables.get(table, TableSettings())
        shared = ("encoding", "date_order", "decimal_mark", "time_zone")
        return own.model_copy(update={name: getattr(own, name) or getattr(self, name) for name in shared})
