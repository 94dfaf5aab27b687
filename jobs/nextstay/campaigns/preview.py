"""What an export would do, with no file for the email tool and no change to the warehouse."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from nextstay.campaigns import selection
from nextstay.campaigns.campaign import Campaign
from nextstay.campaigns.draft import Draft, records
from nextstay.campaigns.export import Options, backdating, conflict, drafting
from nextstay.campaigns.freshness import staleness
from nextstay.campaigns.rows import make_cells
from nextstay.pages import render_page
from nextstay.sources.values import ADDRESS_MASK, masked
from nextstay.warehouse import ledger
from nextstay.warehouse.store import Warehouse

SAMPLE_MEMBERS = 5


@dataclass(frozen=True)
class Preview:
    campaign: Campaign
    send_date: date
    members: int
    members_removed: dict[str, int]
    hotels: int
    hotels_removed: dict[str, int]
    short_lists: int  # Members with fewer hotels than slots.
    samples: list[dict[str, Any]]  # Each has member_id, email, language and slots.
    warnings: list[str]

    def html(self) -> str:
        return render_page("campaigns/mock_email.html", **vars(self))


def preview(path: Path, warehouse: Warehouse, options: Options) -> Preview:
    with drafting(path, warehouse, options, is_preview=True) as draft:
        draft.warnings += [f"An export would stop: {problem}" for problem in staleness(draft)]
        earlier = ledger.find(warehouse, draft.campaign.slug, draft.send_date)
        problem = conflict(draft, earlier) if earlier else backdating(draft)
        if earlier and not problem:
            draft.warnings.append("This send was already exported. Another export can only take from that list.")
            selection.redraw(draft, earlier)
        else:
            draft.warnings += [f"An export would stop: {problem}"] if problem else []
            selection.draw(draft)
        make_cells(draft)
        campaign = draft.campaign
        slots = {name: campaign.as_variant(name).slots for name in campaign.variants} or {"": campaign.slots}
        last_slots = "SELECT count(*) FROM shown WHERE variant = ? AND slot = ?"
        full = sum(draft.values(last_slots, name, count)[0] for name, count in slots.items())
        return Preview(
            campaign=draft.campaign,
            send_date=draft.send_date,
            members=draft.members.left,
            members_removed=draft.members.removed,
            hotels=draft.hotels.left,
            hotels_removed=draft.hotels.removed,
            short_lists=draft.members.left - full,
            samples=_samples(draft),
            warnings=list(map(masked, draft.warnings)),
        )


def _samples(draft: Draft) -> list[dict[str, Any]]:
    rows = records(draft.sql("samples", sample_members=SAMPLE_MEMBERS))
    # Some systems use the address as the id.
    return [row | {"member_id": masked(row["member_id"]), "email": ADDRESS_MASK} for row in rows]
