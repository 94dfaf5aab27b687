"""Keeping the lists that have not gone out up to date, and clearing the outbox of those that have."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

import duckdb
import pyarrow as pa

from nextstay.campaigns import clock
from nextstay.campaigns.drawing.draft import Draft
from nextstay.campaigns.drawing.freshness import staleness
from nextstay.campaigns.sends.drafting import Drafter, consent_state, optouts_digest, reading_consent, with_given
from nextstay.campaigns.sends.issue import (
    UNFINISHED,
    Issue,
    digest,
    draw,
    out_of_reach_problem,
    outdated,
    place_of,
    redraw,
    withdraw,
)
from nextstay.campaigns.sends.outbox import outboxes
from nextstay.campaigns.sends.record import campaign_of, is_to_go_out, listed_count, state_of
from nextstay.errors import Advice, Message, NextstayError
from nextstay.plurals import counted
from nextstay.settings import Settings
from nextstay.sources.crawl.store import taken_down_event_ids
from nextstay.sources.locate import file_stamps
from nextstay.sources.values import masked
from nextstay.storage import Location, location
from nextstay.warehouse import database_file, ledger
from nextstay.warehouse.ledger import Send
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse

log = logging.getLogger(__name__)

# What can go wrong with one list and not the next.
FAILURES = (NextstayError, OSError, duckdb.Error, pa.ArrowInvalid, MemoryError)


@dataclass
class Refreshed:
    done: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def log(self) -> None:
        for line in self.done:
            log.info(masked(line))
        for line in self.problems:
            log.warning(masked(line))


def refresh_waiting(
    warehouse: Warehouse, input_dir: Location | None = None, drafter: Drafter | None = None
) -> Refreshed:
    """Rewrite each list that has not gone out and is no longer right, or else withdraw it.

    ``input_dir`` stands in for the live run's. A ``drafter`` that has read consent already saves reading it again.
    """
    if not (warehouse.live_run_id() and ledger.sends(warehouse)):
        return Refreshed()
    with warehouse.lock("ledger"), ExitStack() as connections:
        before = ledger.digest(warehouse)
        refresher = _Refresher(warehouse, warehouse.live_run(), input_dir, connections, [drafter] if drafter else [])
        try:
            refresher.refresh_all()
            # Reading one send's input can bring opt-outs that those before it were not checked against.
            if len(refresher.drafters) > 1:
                refresher.refresh_all()
            refresher.clear_past_lists()
        finally:
            if ledger.digest(warehouse) != before:
                database_file.refresh_if_present(warehouse)
        ledger.sweep(warehouse)
    return refresher.refreshed


def as_checked(send: Send, drafter: Drafter, day: date) -> Send:
    """The send, with a note of all that it has just been checked against."""
    return send.kept_up(
        checked_for=_checked_for(drafter.warehouse, send, drafter.consent_state, day),
        optouts_digest=drafter.consent_state[0],
        erasure_count=len(drafter.warehouse.erasures()),
    )


def input_of(send: Send, run: Manifest, instead_of_runs: Location | None = None) -> Location | None:
    """An export's own ``--input`` counts until the next night, whose members are newer."""
    given = send.upkeep.input_dir
    if given and send.upkeep.night_run_id == run.night_run_id and location(given).is_dir():
        return location(given)
    return instead_of_runs or run.input_folder


def _checked_for(warehouse: Warehouse, send: Send, consent: list[object], today: date) -> str:
    filters, folder = campaign_of(send).members, Path(send.upkeep.campaign_file or "").parent
    lists = [folder / file.expanduser() for file in (filters.include_file, filters.exclude_file) if file]
    return digest(
        consent, today, sorted(taken_down_event_ids(warehouse)), file_stamps(file for file in lists if file.exists())
    )


@dataclass
class _Refresher:
    warehouse: Warehouse
    run: Manifest
    input_dir: Location | None
    connections: ExitStack
    drafters: list[Drafter]
    refreshed: Refreshed = field(default_factory=Refreshed)

    def refresh_all(self) -> None:
        """In the order of the plan, since drawing one send again can displace those after it."""
        coming = [send for send in ledger.sends(self.warehouse) if send.state in ("waiting", "outdated")]
        coming = [send for send in coming if is_to_go_out(send, clock.today(self._settings(send)))]
        for send_id in [send.send_id for send in sorted(coming, key=lambda send: (send.send_date, place_of(send)))]:
            send = ledger.by_id(self.warehouse, send_id)
            assert send
            try:
                self._refresh(send)
            except FAILURES as error:
                self._give_up(send_id, error)

    def clear_past_lists(self) -> None:
        """They hold addresses, so they expire. One that names an erased member goes at once."""
        settings, erasure_count = with_given(self.run, {}), len(self.warehouse.erasures())
        today, changed = clock.today(settings), []
        for before in ledger.sends(self.warehouse):
            if not before.folders or before.voided_at or is_to_go_out(before, clock.today(self._settings(before))):
                continue
            send = replace(before, state=state_of(before, clock.today(self._settings(before))))
            is_expired = send.send_date < today - timedelta(self._settings(send).campaigns.keep_list_days)
            may_name_erased = send.upkeep.erasure_count != erasure_count
            try:
                if send.state == "unsent":
                    self._stop_counting(send)
                    continue
                if is_expired or (may_name_erased and send.members != listed_count(self.warehouse, send)):
                    if [file for box in outboxes(self.warehouse, send) for file in box.clear()]:
                        why = "it has expired" if is_expired else "it may name an erased member"
                        self.refreshed.done.append(
                            Message(f"Deleted the list of {send.title} for {send.send_date}: {why}.")
                        )
                    send = replace(send, folders=[])
                send = send.kept_up(erasure_count=erasure_count)
            except FAILURES as error:
                self.refreshed.problems.append(
                    f"The list of {send.title} for {send.send_date} was not deleted: {error}"
                )
                send = before
            changed += [send] if send != before else []
        if changed:
            ledger.update(self.warehouse, *changed)

    def _stop_counting(self, send: Send) -> None:
        """Files first: a list that no longer counts must not be left to be sent."""
        for box in outboxes(self.warehouse, send):
            box.clear()
        ledger.void(self.warehouse, send, "unsent")
        self.refreshed.problems.append(
            f"{send.title} for {send.send_date} was never ready in {campaign_of(send).deliver_to}, so it does not "
            f"count as sent. If its file was sent by hand, run `nextstay campaign sent {send.campaign} "
            f"--send-date {send.send_date}`."
        )

    def _refresh(self, send: Send) -> None:
        settings, folder = self._settings(send), input_of(send, self.run, self.input_dir)
        today = clock.today(settings)
        if send.state == "waiting":
            if send.send_date == today and self._was_taken(send):
                ledger.update(self.warehouse, replace(send, state="delivered"))
                return
            now = _checked_for(self.warehouse, send, consent_state(self.warehouse, folder), today)
            if send.upkeep.checked_for == now:
                return
        drafter, path = self._drafter(folder), Path(send.upkeep.campaign_file or send.campaign)
        with drafter.draft(campaign_of(send), path, settings, send.send_date) as draft:
            checked = as_checked(send, drafter, today)
            if send.definition:
                self._rewrite(draft, checked)
            else:
                self._check_old_list(draft, checked)

    def _rewrite(self, draft: Draft, send: Send) -> None:
        is_displaced = send.upkeep.is_displaced
        if is_displaced and (stale := staleness(draft)):
            raise NextstayError(*stale)
        issue = Issue(draft, send, (draw if is_displaced else redraw)(draft, send), is_drawn_anew=is_displaced)
        boxes = issue.stale([box for box in outboxes(self.warehouse, send) if box.is_reachable])
        if boxes:  # First, so that a kill leaves no list that is wrong.
            ledger.update(self.warehouse, outdated(send, UNFINISHED))
            for box in boxes:
                box.clear()
        written = issue.write(boxes)
        is_wrong_there = issue.has_changed or send.state == "outdated"
        if is_wrong_there and (problem := out_of_reach_problem(self.warehouse, send)):
            raise NextstayError(problem)
        if boxes or issue.has_changed:
            were = f", where it had {send.members:,}" if send.members != written.members else ""
            self.refreshed.done.append(
                Message(
                    f"Rewrote the list of {send.title} for {send.send_date}: "
                    f"{counted(written.members or 0, 'member')}{were}. "
                    "If the old one was downloaded or imported already, replace it."
                )
            )

    def _check_old_list(self, draft: Draft, send: Send) -> None:
        """Formats 1 and 2 did not keep how a list was worded, so it can only stand as it is or be withdrawn."""
        dropped = redraw(draft, send).dropped
        lost_slots = draft.values("SELECT (SELECT count(*) FROM ledger_slots) - (SELECT count(*) FROM shown_slots)")[0]
        has_new_erasures = any(
            (box.manifest() or {}).get("erasure_count", 0) != send.upkeep.erasure_count
            for box in outboxes(self.warehouse, send)
        )
        if dropped or lost_slots or has_new_erasures or send.state == "outdated":
            raise NextstayError(Message("It was exported before the upgrade, and is no longer right. Export it again."))
        ledger.update(self.warehouse, send)

    def _give_up(self, send_id: str, error: BaseException) -> None:
        send = ledger.by_id(self.warehouse, send_id)
        assert send
        cause = Message.of(error.args[0] if isinstance(error, NextstayError) else str(error) or "Out of memory.")
        try:
            withdraw(self.warehouse, send, cause)
            outcome = "is withdrawn"
        except FAILURES:
            outcome = "must not be sent, and its files could not be deleted"
            problem = Message("Its old files could not be deleted. {cause}", cause=cause)
            ledger.update(self.warehouse, outdated(send, problem))
        self.refreshed.problems.append(
            Message(
                "The list of {send.title} for {send.send_date} {outcome}. {cause}{remedy}",
                send=send,
                outcome=outcome,
                cause=cause,
                remedy=Advice(" Once that is mended, `nextstay campaign refresh` writes it again."),
            )
        )

    def _was_taken(self, send: Send) -> bool:
        """Whether the email tool or a person has moved the list away. Writing it again could have it sent twice."""
        boxes = [] if campaign_of(send).deliver_to else outboxes(self.warehouse, send)  # A sync reads no files.
        return bool(boxes) and all(
            box.is_reachable and not any(file.name.endswith(".csv") for file in box.files()) for box in boxes
        )

    def _settings(self, send: Send) -> Settings:
        return with_given(self.run, send.upkeep.settings)

    def _drafter(self, folder: Location | None) -> Drafter:
        current = (folder, self.run.run_id, optouts_digest(self.warehouse))
        for drafter in self.drafters:
            if (drafter.input_dir, drafter.run.run_id, drafter.consent_state[0]) == current:
                return drafter
        self.drafters.append(self.connections.enter_context(reading_consent(self.warehouse, folder)))
        return self.drafters[-1]
