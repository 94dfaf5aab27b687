"""Quick answers about who would be mailed, for a form that asks again after every change.

Reading consent takes most of the time, so it is done once and kept. Each question then runs the export's own rules in
a transaction that is rolled back. Nothing here is ever used for a list.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nextstay.campaigns import clock
from nextstay.campaigns.definition.campaign import Campaign
from nextstay.campaigns.drawing import members, plan, resting, selection
from nextstay.campaigns.drawing.contacts import read_contacts
from nextstay.campaigns.drawing.draft import Draft, connect_for_drafts
from nextstay.campaigns.drawing.left_out import named_hotels_lost
from nextstay.campaigns.drawing.permission import require_permission
from nextstay.campaigns.drawing.query.run import members_named, tasks_of
from nextstay.campaigns.drawing.query.worker import Task
from nextstay.campaigns.kinds import BEHAVIOURS
from nextstay.campaigns.sends.calendar import Rival
from nextstay.campaigns.sends.drafting import REREAD_SECONDS, Options, consent_state, live_settings
from nextstay.campaigns.sends.issue import later_in_plan
from nextstay.errors import Message, NextstayError
from nextstay.sources.optouts.intake import Intake
from nextstay.sources.optouts.store import read_live_input, taking_in
from nextstay.warehouse import ledger
from nextstay.warehouse.store import Warehouse

_ANY_CAMPAIGN = Campaign(name="any", kind="hotels", priority=1000)


@dataclass(frozen=True)
class Audience:
    """No hotel is scored for it, so it still counts the members for whom an export would find none."""

    members: int
    members_removed: dict[str, int]
    hotels: int
    hotels_removed: dict[str, int]
    hotels_left_out: list[Message]  # About those that the campaign names.


@dataclass(frozen=True)
class Standing:
    email: str | None
    barred_by: str | None  # The rule that keeps the member off every list today.
    is_permitted: bool  # If so, that rule is the global holdout or one about their other emails.

    @property
    def is_held_out(self) -> bool:
        return self.barred_by == members.GLOBAL_HOLDOUT


@lru_cache(4)
def _answer(task: Task, key: str, path: Path, period: float) -> pa.Table:
    return members_named(task, key, path)


class Audiences:
    def __init__(self, warehouse: Warehouse, options: Options) -> None:
        self._warehouse, self._options = warehouse, options
        self._lock = threading.Lock()
        self._kept: Draft | None = None
        self._state: list[Any] = []

    def count(self, campaign: Campaign, path: Path) -> Audience:
        """For a new send today. ``path`` is where the campaign's file is, or would be."""
        answers = self._answers(campaign, path)  # Before taking the lock, so that a slow query holds up nobody else.
        with self._draft(campaign, path) as draft:
            draft.answers = answers
            draft.later_in_plan = later_in_plan(draft, draft.send_date)
            selection.narrow(draft)
            if (size := draft.kind.size(draft)) is None:
                members.hold_out_from_campaign(draft)
                resting.rest_after_the_draw(draft)
            left, removed = draft.members.left, draft.members.removed
            if size is not None:
                # Who makes the cut is not known yet, so the holdout has its expected size.
                kept = min(left, size)
                removed[f"not among the best {size:,}"] = left - kept
                if campaign.holdout:
                    removed[members.HOLDOUT] = round(kept * campaign.holdout)
                left = kept - removed.get(members.HOLDOUT, 0)
            return Audience(left, removed, draft.hotels.left, draft.hotels.removed, named_hotels_lost(draft))

    def shared(self, pairs: list[tuple[Rival, Rival]]) -> list[int | None]:
        """How many inboxes both campaigns of each pair want today, at most. None if one could not be drawn today."""
        wanted: dict[str, np.ndarray] = {}
        for rival in {rival.campaign.slug: rival for pair in pairs for rival in pair}.values():
            with suppress(NextstayError):
                wanted[rival.campaign.slug] = self._wanted(rival.campaign, rival.path)

        def count(*campaigns: Campaign) -> int | None:
            if any(campaign.slug not in wanted for campaign in campaigns):
                return None
            first, second = (wanted[campaign.slug] for campaign in campaigns)
            sizes = [size for campaign in campaigns if (size := campaign.size)]
            return min([len(np.intersect1d(first, second, assume_unique=True)), *sizes])

        return [count(first.campaign, second.campaign) for first, second in pairs]

    def _wanted(self, campaign: Campaign, path: Path) -> np.ndarray:
        """A number for each inbox that the campaign would draw from if there were no other emails."""
        answers = self._answers(campaign, path)
        with self._draft(campaign, path) as draft:
            limits = draft.settings.campaigns.model_copy(update={"min_gap_days": 0, "max_emails": 1_000_000})
            draft.answers, draft.settings = answers, draft.settings.model_copy(update={"campaigns": limits})
            draft.later_in_plan = [send for send in ledger.sends(self._warehouse) if send.campaign != campaign.slug]
            selection.narrow(draft)
            return draft.db.sql("SELECT DISTINCT hash(inbox) FROM eligible").to_arrow_table()[0].to_numpy()

    def standing(self, member_id: str) -> Standing:
        with self._draft() as draft:
            draft.db.execute("CREATE OR REPLACE TABLE eligible AS FROM eligible WHERE member_id = ?", [member_id])
            [email] = draft.values("SELECT any_value(email) FROM eligible")
            ledger.attach(draft.db, draft.warehouse, only=plan.sends_that_matter(draft))
            require_permission(draft)
            is_permitted = bool(draft.members.left)
            members.hold_out_globally(draft)
            plan.apply_ledger(draft)
            barred_by = next((rule for rule, count in draft.members.removed.items() if count), None)
            return Standing(email, barred_by, is_permitted)

    def members_at(self, text: str) -> list[str]:
        """Those who have, or once had, an address in text such as ``Jane <a@example.com>``."""
        query = """
            SELECT DISTINCT person_id FROM known_addresses
            WHERE address_hash IN (SELECT unnest(hashes_in($1))) AND person_id IS NOT NULL
        """
        with self._draft() as draft:
            return draft.values(query, text)

    @contextmanager
    def intake(self) -> Iterator[Intake]:
        """The members and opt-outs as they were read. Whatever the block changes is rolled back."""
        with self._draft() as draft:
            yield draft.intake

    def prepare(self) -> None:
        """Read consent now, so that the first question is quick too."""
        with self._draft():
            pass

    def _answers(self, campaign: Campaign, path: Path) -> dict[str, pa.Table]:
        """Each query is run again only after a while, and not at every change of the form."""
        warehouse, settings = self._warehouse, live_settings(self._warehouse, self._options.config)
        tasks = tasks_of(campaign, path, warehouse, warehouse.live_run().run_id, settings, clock.today(settings))
        return {key: _answer(task, key, path, time.time() // REREAD_SECONDS) for key, task in tasks.items()}

    @contextmanager
    def _draft(self, campaign: Campaign = _ANY_CAMPAIGN, path: Path = Path()) -> Iterator[Draft]:
        with self._lock:
            if not self._kept or self._state != consent_state(self._warehouse, self._options.input_dir):
                self._read()
            assert self._kept
            settings = live_settings(self._warehouse, self._options.config)
            today = clock.today(settings)
            draft = replace(
                self._kept,
                campaign=campaign,
                kind=BEHAVIOURS[campaign.kind],
                path=path,
                settings=settings,
                send_date=today,
                warnings=[],
            )
            draft.db.begin()
            try:
                yield draft
            finally:
                draft.db.rollback()

    def _read(self) -> None:
        if self._kept:
            self._kept.db.close()
        warehouse, self._kept = self._warehouse, None
        self._state = consent_state(warehouse, self._options.input_dir)
        run, settings = warehouse.live_run(), live_settings(warehouse, self._options.config)
        folder = self._options.input_dir or run.input_folder
        with taking_in(warehouse, connect_for_drafts(warehouse, run), is_preview=True) as intake:
            read_live_input(intake, warehouse, folder)
        draft = Draft(
            _ANY_CAMPAIGN, BEHAVIOURS["hotels"], Path(), warehouse, run, settings, folder, clock.today(settings), intake
        )
        read_contacts(draft)
        draft.sql("members")
        self._kept = draft
