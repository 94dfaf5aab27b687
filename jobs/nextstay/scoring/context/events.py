"""The event tables as the arrays that models read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from nextstay.methods.models.context.events import Events
from nextstay.methods.models.data import Ints
from nextstay.warehouse.tables import Tables


def load_events(tables: Tables) -> Events | None:
    """Venues and performers are numbered as in ``venue_order`` and ``performer_order``."""
    if not tables.rows("major_events"):
        return None
    events = tables.arrow("major_events", ["event_id", "event_index", "starts_at", "venue_id"]).sort_by("event_index")
    venues, performers = venue_order(tables), performer_order(tables)
    billed, reach = tables.arrow("event_performers"), tables.arrow("venue_hotels")
    return Events(
        day=days(events["starts_at"]),
        venue=positions(events["venue_id"], venues),
        performers=_incidence(billed["event_id"], events["event_id"], billed["performer"], performers),
        venue_hotels=_incidence(reach["venue_id"], venues, reach["hotel_id"], hotel_order(tables)),
    )


def venue_order(tables: Tables) -> pa.ChunkedArray:
    """Venue ids, the biggest venue first: by capacity, then languages, then id."""
    keys = [("capacity", "descending"), ("language_count", "descending"), ("venue_id", "ascending")]
    return tables.arrow("major_venues").sort_by(keys)["venue_id"]


def performer_order(tables: Tables) -> pa.Array:
    return pc.unique(tables.arrow("event_performers", ["performer"])["performer"]).sort()


def hotel_order(tables: Tables) -> pa.ChunkedArray:
    return tables.arrow("hotels", ["hotel_id", "hotel_index"]).sort_by("hotel_index")["hotel_id"]


def positions(ids: pa.ChunkedArray, among: pa.ChunkedArray) -> Ints:
    """Where each id stands in ``among``, or -1."""
    return np.array(pc.index_in(ids, among).fill_null(-1))


def days(times: pa.ChunkedArray) -> Ints:
    return np.array(times.cast(pa.date32()).cast(pa.int32()))


def _incidence(
    row_ids: pa.ChunkedArray, rows: pa.ChunkedArray, column_ids: pa.ChunkedArray, columns: pa.ChunkedArray
) -> csr_matrix:
    entries = (positions(row_ids, rows), positions(column_ids, columns))
    return csr_matrix((np.ones(len(row_ids), np.float32), entries), shape=(len(rows), len(columns)))
