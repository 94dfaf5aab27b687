"""A draft is a send that is being worked out: the run that it reads, and the DuckDB tables that its rules narrow."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

from nextstay.campaigns import clock
from nextstay.campaigns.definition.campaign import Campaign
from nextstay.errors import Advice, Message, NextstayError
from nextstay.resources import run_sql
from nextstay.settings import Settings
from nextstay.settings.base import suggestion
from nextstay.sources.optouts.intake import Intake
from nextstay.storage import Location
from nextstay.warehouse.ledger import Send
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import literal

if TYPE_CHECKING:
    import pyarrow as pa

    from nextstay.campaigns.drawing.kind import Kind
    from nextstay.campaigns.drawing.values import Ranking
    from nextstay.scoring.packages import Packages
    from nextstay.scoring.scorer import Scorer

NO_SUCH = Advice("the run knows no", "there is no")
# The run's tables that a draft's SQL can name. Each view costs a look at a file, which in a bucket is a request.
TABLES = {
    *("members", "member_histories", "member_homes", "member_profiles", "member_searches", "member_values"),
    *("hotels", "availability", "bookings", "campaign_results"),
    *("events", "event_performers", "major_events", "major_venues", "venue_hotels"),
    *("recommendations", "new_hotel_recommendations", "hotel_event_recommendations"),
}


def connect_for_drafts(warehouse: Warehouse, run: Manifest) -> DuckDBPyConnection:
    tables = warehouse.tables(run)
    return tables.only(TABLES & tables.records.keys()).connect()


def records(result: DuckDBPyConnection) -> list[dict[str, Any]]:
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


@dataclass
class Funnel:
    """A table that rules delete from, and how many rows each one took."""

    db: DuckDBPyConnection
    table: str
    removed: dict[str, int] = field(default_factory=dict)
    key: str | None = None  # Of a small table: the column by which ``taken`` knows each removed row.
    taken: dict[str, str] = field(default_factory=dict)  # The rule that took each row.
    _noted_in: str | None = None

    @contextmanager
    def noting(self, table: str) -> Iterator[None]:
        """Within the block, each member who is removed goes into this new table, with the rule."""
        self.db.execute(f"CREATE OR REPLACE TABLE {table} (member_id TEXT, rule TEXT)")
        self._noted_in = table
        try:
            yield
        finally:
            self._noted_in = None

    def remove(self, rule: str, condition: str, *parameters: Any) -> None:
        if table := self._noted_in:
            noted = f"INSERT INTO {table} SELECT member_id, {literal(rule)} FROM {self.table} WHERE {condition}"
            if self.db.execute(noted, parameters).fetchall() == [(0,)]:
                self.removed.setdefault(rule, 0)
                return
            condition, parameters = f"member_id IN (SELECT member_id FROM {table})", ()
        delete = f"DELETE FROM {self.table} WHERE {condition}"
        if self.key:
            rows = self.db.execute(f"{delete} RETURNING {self.key}", parameters).fetchall()
            self.taken |= {key: rule for (key,) in rows}
            count = len(rows)
        else:
            [(count,)] = self.db.execute(delete, parameters).fetchall()
        self.removed[rule] = self.removed.get(rule, 0) + count

    def require(self, rule: str, condition: str, *parameters: Any) -> None:
        """Keep only the rows that are known to meet the condition."""
        self.remove(rule, f"({condition}) IS NOT TRUE", *parameters)

    @property
    def left(self) -> int:
        return self.db.execute(f"SELECT count(*) FROM {self.table}").fetchall()[0][0]


@dataclass
class Draft:
    """Once drawn, ``eligible`` holds the members to be mailed and ``picks`` what they are shown."""

    campaign: Campaign
    kind: "Kind"  # How its kind draws.
    path: Path  # The campaign file.
    warehouse: Warehouse
    run: Manifest
    settings: Settings
    input_dir: Location | None
    send_date: date
    intake: Intake  # Its connection has the run's tables, the input's members and the opt-outs.
    warnings: list[str] = field(default_factory=list)
    packages: "Packages | None" = None
    ranking: "Ranking | None" = None
    later_in_plan: list[Send] = field(default_factory=list)  # The day's sends that give way to this one, in order.
    catches_up_on: Send | None = None  # The send whose deferred members this one is for.
    answers: dict[str, "pa.Table"] = field(
        default_factory=dict
    )  # By key, the members that its query has named already.

    def __post_init__(self) -> None:
        self.tables = self.warehouse.tables(self.run)
        self.db = self.intake.db
        self.members = Funnel(self.db, "eligible")
        self.hotels = Funnel(self.db, "offered_hotels", key="hotel_id")
        self.variants_hotels: list[Funnel] = []
        self.today = clock.today(self.settings)
        # A past send that is exported again must not show what has closed or passed since.
        self.day = max(self.send_date, self.today)

    @cached_property
    def scorer(self) -> "Scorer":
        from nextstay.scoring.scorer import Scorer

        return Scorer(self.tables, self.settings, self.run.as_of)

    def sql(self, name: str, **variables: Any) -> DuckDBPyConnection:
        return run_sql(self.db, f"campaigns/{name}", **variables)

    def values(self, query: str, *parameters: Any) -> list[Any]:
        """The first column of a small result."""
        return [row[0] for row in self.db.execute(query, parameters).fetchall()]

    def error(self, cause: str, /, field: str = "", **values: Any) -> NextstayError:
        """About the campaign's key ``field``, if one is at fault. ``Message`` explains the values."""
        return NextstayError(Message(cause, field, file=self.path, **values))

    def match(self, key: str, wanted: Iterable[str], column: str, same: Callable[[str], str] = str.lower) -> list[str]:
        """How the run's ``table.column`` spells the names under a campaign's ``key``. An unknown name is an error."""
        table, name = column.split(".")
        known = self.values(f"SELECT DISTINCT {name} FROM {table} WHERE {name} IS NOT NULL ORDER BY 1")
        spellings: dict[str, list[str]] = {}
        for value in known:
            spellings.setdefault(same(value), []).append(value)
        for word in wanted:
            if same(word) not in spellings:
                examples = f" There are {', '.join(known[:8])}{', …' if known[8:] else '.'}"
                hint = suggestion(word, known) or (examples if known else f" The data has no {name} at all.")
                raise self.error("{no} {word!r}.{hint}", key, no=NO_SUCH, word=word, hint=hint)
        return [value for word in wanted for value in spellings[same(word)]]
