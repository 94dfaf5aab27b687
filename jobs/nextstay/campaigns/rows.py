"""A drawn send as the lines of its format. Each distinct cell is made once, then copied to the members who get it."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstay.campaigns import reasons
from nextstay.campaigns.cells import link_cell, text_cell
from nextstay.campaigns.draft import Draft

BLOCK_MEMBERS = 20_000

Cells = list[tuple[object, ...]]

# Each table of cells: the columns of `shown` that decide a row, and the list's fields that it holds.
_TABLES = {
    "hotel_cells": (["slot"], ["hotel_id", "hotel_name", "hotel_url"]),
    "reason_cells": (["variant", "language", "reason_code", "reason_detail"], ["hotel_reason"]),
    "event_cells": (["slot", "event_id"], ["event_title", "event_date", "event_venue", "event_url"]),
}


def make_cells(draft: Draft) -> None:
    """Make the view ``cells``: one row per member and slot, worded for the campaign's format."""
    draft.sql("shown")
    for (table, (keys, fields)), make in zip(_TABLES.items(), (_hotel_cells, _reason_cells, _event_cells), strict=True):
        types = {"position": pa.int32()} | {
            name: pa.int32() if name == "slot" else pa.string() for name in keys + fields
        }
        rows = [dict(zip(types, (position, *row), strict=True)) for position, row in enumerate(make(draft), 1)]
        draft.db.register("new_cells", pa.Table.from_pylist(rows, pa.schema(types)))
        draft.db.execute(f"CREATE TABLE {table} AS FROM new_cells")
    draft.sql("cells")


def header(draft: Draft) -> bytes:
    return ",".join(draft.campaign.columns.values()).encode() + b"\n"


def lines(draft: Draft) -> Iterator[bytes]:
    """Blocks of whole CSV lines, in order of member id. Copying cells is far quicker than sorting wide rows."""
    campaign, db = draft.campaign, draft.db
    members = db.sql("SELECT member, member_id, email, variant FROM eligible ORDER BY member").to_arrow_table()
    used = db.execute(f"SELECT member, slot, {', '.join(_TABLES)} FROM cells").fetchnumpy()
    row = np.searchsorted(members["member"].to_numpy(), used["member"])
    positions, texts = {}, {}
    for table, (_, fields) in _TABLES.items():
        positions[table] = np.zeros((len(members), campaign.most_slots), np.int32)  # Position 0 is an empty slot.
        positions[table][row, used["slot"] - 1] = used[table]
        for field in fields:
            cells = [None, *draft.values(f"SELECT {field} FROM {table} ORDER BY position")]
            texts[field] = table, pa.array([_quoted(cell or campaign.layout.empty_cell) for cell in cells])
    for start in range(0, len(members), BLOCK_MEMBERS):
        block = slice(start, start + BLOCK_MEMBERS)
        columns = {name: members[name][block] for name in ("member_id", "email", "variant")}  # These never need quotes.
        for part in ("hotel", "event"):
            columns[f"{part}_count"] = pa.array((positions[f"{part}_cells"][block] > 0).sum(axis=1)).cast(pa.string())
        for field, (table, cells) in texts.items():
            for slot in range(campaign.most_slots):
                if (name := field.replace("_", f"_{slot + 1}_")) in campaign.columns:
                    columns[name] = cells.take(positions[table][block, slot])
        joined = pc.binary_join_element_wise(*(columns[name] for name in campaign.columns), ",").combine_chunks()
        yield (
            pc.binary_join(pa.ListArray.from_arrays([0, len(joined)], joined), "\n")[0].as_buffer().to_pybytes() + b"\n"
        )


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if "," in cell or '"' in cell else cell


def _link(draft: Draft, url: str | None, content: str) -> str | None:
    links = draft.campaign.links
    tags = dict(links) | {"utm_campaign": links.utm_campaign or draft.campaign.slug, "utm_content": content}
    return link_cell(url, tags, draft.campaign.layout)


def _hotel_cells(draft: Draft) -> Cells:
    used = "SELECT DISTINCT slot, hotel_id FROM shown"
    query = f"SELECT slot, hotel_id, name, url FROM ({used}) JOIN hotels USING (hotel_id)"
    cells: Cells = [
        (slot, hotel_id, text_cell(name, draft.campaign.layout) or hotel_id, _link(draft, url, f"hotel_{slot}"))
        for slot, hotel_id, name, url in draft.db.execute(query).fetchall()
    ]
    if unlinked := {hotel_id for _, hotel_id, _, link in cells if not link}:
        draft.warnings.append(f"{len(unlinked):,} of the hotels have no url, or one that this format cannot hold.")
    return cells


def _event_cells(draft: Draft) -> Cells:
    layout = draft.campaign.layout
    used = "SELECT DISTINCT slot, event_id FROM shown WHERE event_id IS NOT NULL"
    query = f"SELECT slot, event_id, title, day, venue_name, url FROM ({used}) JOIN offered_events USING (event_id)"
    return [
        (slot, event, text_cell(title, layout), str(day), text_cell(venue, layout), _link(draft, url, f"event_{slot}"))
        for slot, event, title, day, venue, url in draft.db.execute(query).fetchall()
    ]


def _reason_cells(draft: Draft) -> Cells:
    layers = [draft.settings.campaigns.reasons, draft.campaign.reasons]
    query = "SELECT DISTINCT variant, language, reason_code, reason_detail FROM shown"
    own = {name: [*layers, variant.reasons] for name, variant in draft.campaign.variants.items()}
    return [
        (
            variant,
            language,
            code,
            detail,
            text_cell(reasons.word(code, detail, language, own.get(variant, layers)), draft.campaign.layout),
        )
        for variant, language, code, detail in draft.db.execute(query).fetchall()
    ]
