"""The possible events of a block of members' stays, and their limited profiles."""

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

    stays: pa.Table
    owner: Ints  # Each stay's member, numbered from 0.
    starts: Ints
    possible: Ints  # Stay ``s`` could be for the events ``possible[starts[s]:starts[s + 1]]``.

    @classmethod
    def of(cls, stays: pa.Table, calendar: Calendar) -> Self:
        """``stays`` are rows from ``read_stays``."""
        starts, possible = calendar.possible_events(*_places_and_days(stays))
        stays = stays.filter(np.diff(starts) > 0)
        owner = np.array(pc.dictionary_encode(stays["member_id"].combine_chunks()).indices)
        return cls(stays, owner, np.unique(starts), possible)

    def limited(self, event_ids: pa.Array, similarity: Similarity, venue: Ints, node_budget: int) -> pa.Table:
        member_starts = starts_of(np.bincount(self.owner))
        event, is_exact = choose_events(member_starts, self.starts, self.possible, similarity, venue, node_budget)
        columns = {"event_id": event_ids.take(event), "is_exact": is_exact, "candidate_count": np.diff(self.starts)}
        return pa.table({name: self.stays[name] for name in self.stays.column_names} | columns)


def _places_and_days(stays: pa.Table) -> list[Ints]:
    return [stays[name].cast(pa.int32()).to_numpy() for name in ("hotel_index", "check_in", "check_out")]
