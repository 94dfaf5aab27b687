"""The night's stored models, as an update needs them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstay.contracts import contract
from nextstay.methods.models.local import EVERYONE
from nextstay.methods.models.registry import MODELS
from nextstay.methods.models.streaming.sources import Streaming
from nextstay.methods.ranking.features import FALLBACK
from nextstay.scoring.arrays import to_members
from nextstay.storage import Location
from nextstay.storage.parquet import open_parquet
from nextstay.warehouse.manifest import TableRecord
from nextstay.warehouse.overlays import with_replaced_parts
from nextstay.warehouse.tables import Tables

STREAMING = {name: model for name, model in MODELS.items() if issubclass(model, Streaming)}


def in_trained_clusters(tables: Tables, histories: pa.Table) -> pa.Table:
    """A night trains no models for a cluster without members. A newcomer to one joins the largest instead."""
    trained = tables.arrow("models", ["cluster_id", "member_count"], pc.field("model") == FALLBACK)
    ids = trained.sort_by([("member_count", "descending"), ("cluster_id", "ascending")])["cluster_id"]
    cluster = pc.if_else(pc.is_in(histories["cluster"], ids), histories["cluster"], ids[0])
    return histories.set_column(histories.column_names.index("cluster"), histories.field("cluster"), cluster)


def follow_bookings(tables: Tables, histories: pa.Table, bookings: pa.Table, folder: Location) -> TableRecord | None:
    """The table ``models`` once its streaming models have learnt the new ones of the changed ``bookings``.

    ``histories`` hold those bookings, and the histories in ``tables`` do not yet. None if no model changes.
    """
    if not len(tables.arrow("models", ["model"], pc.field("model").isin(list(STREAMING)))):
        return None
    hotels = tables.as_trained("hotels").arrow("hotels", ["hotel_id", "hotel_index"])
    is_new = pc.field("former_member_id").is_null() & ~pc.field("is_cancelled")
    stays = bookings.filter(is_new).select(["booked_at", "booking_id", "member_id", "hotel_id"])
    stays = stays.join(hotels, "hotel_id", join_type="inner")
    stays = stays.sort_by([("booked_at", "ascending"), ("booking_id", "ascending")])

    known = tables.arrow("member_histories", where=pc.field("member_id").isin(histories["member_id"]))
    newcomers = histories.filter(~pc.field("member_id").isin(known["member_id"]))
    schema = contract("member_histories").arrow_schema
    rows = pa.concat_tables([known, newcomers.select(schema.names).cast(schema)]).sort_by("key")
    members = to_members(rows, len(hotels))
    members = members.keep_stays(np.array(pc.is_in(rows["member_id"], known["member_id"]))[members.owner])
    member, hotel = np.array(pc.index_in(stays["member_id"], rows["member_id"])), np.array(stays["hotel_index"])

    learnt = {}
    for part, file in enumerate(tables.files("models")):  # Each holds one model.
        stored = open_parquet(file)
        if kind := STREAMING.get(stored.read(["model"])[0][0].as_py()):
            [row] = stored.read().to_pylist()
            is_own = (members.cluster[member] == row["cluster_id"]) | (row["cluster_id"] == EVERYONE)
            before = kind.from_bytes(row["arrays"])
            if (after := before.follow(members, member[is_own], hotel[is_own])) is not before:
                learnt[part] = pa.Table.from_pylist([row | {"arrays": after.to_bytes()}])
    return with_replaced_parts(tables, "models", learnt, folder) if learnt else None
