"""A drawn send as the rows of its format: the view ``list_rows``."""

import pyarrow as pa

from nextstay.campaigns import reasons
from nextstay.campaigns.cells import link_cell, text_cell
from nextstay.campaigns.draft import Draft
from nextstay.campaigns.formats import EVENT_FIELDS, HOTEL_FIELDS

Cells = list[tuple[object, ...]]


def make_list_rows(draft: Draft) -> None:
    """Each distinct cell is made once, in Python, and then joined to the members who get it."""
    campaign = draft.campaign
    draft.sql("shown")
    _register(draft, "hotel_cells", ["slot", "hotel_id", "name", "url"], _hotel_cells(draft))
    _register(draft, "event_cells", ["slot", "event_id", *EVENT_FIELDS], _event_cells(draft))
    _register(draft, "reason_cells", ["language", "reason_code", "reason_detail", "reason"], _reason_cells(draft))
    draft.sql("cells")

    slots = range(1, campaign.slots + 1)
    empty = f"'{campaign.layout.empty_cell}'" if campaign.layout.empty_cell else "NULL"
    count = " + ".join(f"(slot_{slot}.member IS NOT NULL)::INTEGER" for slot in slots)
    values = {"member_id": "member_id", "email": "email", "hotel_count": count}
    values["event_count"] = count if campaign.behaviour.has_events else "0"
    for slot in slots:
        for part, fields in (("hotel", HOTEL_FIELDS), ("event", EVENT_FIELDS)):
            values |= {f"{part}_{slot}_{name}": f"coalesce(slot_{slot}.{part}_{name}, {empty})" for name in fields}
    columns = ", ".join(f'{values[ours]} AS "{theirs}"' for ours, theirs in campaign.columns.items())
    joins = " ".join(
        f"LEFT JOIN (FROM cells WHERE slot = {slot}) AS slot_{slot} ON slot_{slot}.member = eligible.member"
        for slot in slots
    )
    draft.db.execute(f"CREATE VIEW list_rows AS SELECT {columns} FROM eligible {joins} ORDER BY eligible.member")


def _register(draft: Draft, name: str, columns: list[str], rows: Cells) -> None:
    schema = pa.schema([(column, pa.int32() if column == "slot" else pa.string()) for column in columns])
    draft.db.register("new_cells", pa.Table.from_pylist([dict(zip(columns, row, strict=True)) for row in rows], schema))
    draft.db.execute(f"CREATE TABLE {name} AS FROM new_cells")


def _link(draft: Draft, url: str | None, content: str) -> str | None:
    links = draft.campaign.links
    tags = dict(links) | {"utm_campaign": links.utm_campaign or draft.campaign.slug, "utm_content": content}
    return link_cell(url, tags, draft.campaign.layout)


def _hotel_cells(draft: Draft) -> Cells:
    query = (
        "SELECT slot, hotel_id, name, url FROM (SELECT DISTINCT slot, hotel_id FROM shown) JOIN hotels USING (hotel_id)"
    )
    cells: Cells = [
        (slot, hotel_id, text_cell(name, draft.campaign.layout) or hotel_id, _link(draft, url, f"hotel_{slot}"))
        for slot, hotel_id, name, url in draft.db.execute(query).fetchall()
    ]
    if unlinked := {hotel_id for _, hotel_id, _, link in cells if not link}:
        draft.warnings.append(f"{len(unlinked):,} of the hotels have no url, or one that this format cannot hold.")
    return cells


def _event_cells(draft: Draft) -> Cells:
    layout = draft.campaign.layout
    query = (
        "SELECT slot, event_id, title, starts_at::DATE, venue_name, url "
        "FROM (SELECT DISTINCT slot, event_id FROM shown) JOIN major_events USING (event_id)"
    )
    return [
        (slot, event, text_cell(title, layout), str(day), text_cell(venue, layout), _link(draft, url, f"event_{slot}"))
        for slot, event, title, day, venue, url in draft.db.execute(query).fetchall()
    ]


def _reason_cells(draft: Draft) -> Cells:
    layers = [draft.settings.campaigns.reasons, draft.campaign.reasons]
    query = "SELECT DISTINCT language, reason_code, reason_detail FROM shown"
    return [
        (language, code, detail, text_cell(reasons.word(code, detail, language, layers), draft.campaign.layout))
        for language, code, detail in draft.db.execute(query).fetchall()
    ]
