"""Both kinds of profile for a block of members."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from nextstay.methods.events.cohesion import choose_events
from nextstay.methods.events.reach import Calendar
from nextstay.methods.events.similarity import Similarity
from nextstay.methods.models.data import Ints, starts_of
from nextstay.resources import read_sql


def read_stays(connection: DuckDBPyConnection, share: float = 1) -> pa.Table:
    return connection.sql(read_sql("events/stays"), params={"share": share}).to_arrow_table()


@dataclass(frozen=True)
class LinkedStays:
    """The stays that have a possible event, a member's together and in order of date."""

    ids: pa.Table  # member_id and booking_id.
    owner: Ints  # Each stay's member, numbered from 0.
    starts: Ints
    possible: Ints  # Stay ``s`` could be for the events ``possible[starts[s]:starts[s + 1]]``.

    @classmethod
    def of(cls, stays: pa.Table, calendar: Calendar) -> Self:
        """``stays`` are rows from ``read_stays``."""
        starts, possible = calendar.possible_events(*_places_and_days(stays))
        stays = stays.filter(np.diff(starts) > 0)
        owner = np.array(pc.dictionary_encode(stays["member_id"].combine_chunks()).indices)
        return cls(stays.select(["member_id", "booking_id"]), owner, np.unique(starts), possible)

    def all_inclusive(self, event_ids: pa.Array) -> pa.Table:
        stay = np.repeat(np.arange(len(self.owner)), np.diff(self.starts))
        return self.ids.take(stay).append_column("event_id", event_ids.take(self.possible))

    def limited(self, event_ids: pa.Array, similarity: Similarity, venue: Ints, node_budget: int) -> pa.Table:
        member_starts = starts_of(np.bincount(self.owner))
        event, is_exact = choose_events(member_starts, self.starts, self.possible, similarity, venue, node_budget)
        columns = {"event_id": event_ids.take(event), "is_exact": is_exact, "candidate_count": np.diff(self.starts)}
        return pa.table({name: self.ids[name] for name in self.ids.column_names} | columns)


def _places_and_days(stays: pa.Table) -> list[Ints]:
    return [stays[name].to_numpy() for name in ("hotel_index", "check_in_day", "check_out_day")]
