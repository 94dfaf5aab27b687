"""What a send earned: the treated against the holdout."""

import math
from dataclasses import dataclass
from datetime import date, timedelta

from scipy import stats

from nextstay.campaigns.draft import records
from nextstay.resources import run_sql
from nextstay.warehouse import ledger
from nextstay.warehouse.ledger import Send
from nextstay.warehouse.store import Warehouse

CONFIDENCE = 0.95
# With fewer members who booked in an arm, its mean is too skewed for the intervals of bookings and revenue to hold.
FEW_BOOKERS = 20


@dataclass(frozen=True)
class Measure:
    """A mean per member in each arm, and their difference with its interval."""

    treated: float
    holdout: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Result:
    campaign: str
    send_date: date
    window_end: date  # The last day whose bookings count.
    days_known: int
    treated_members: int
    holdout_members: int
    measures: dict[str, Measure]
    notes: list[str]


def results(warehouse: Warehouse, name: str, send_date: date | None, days: int) -> list[Result]:
    return [_result(warehouse, send, days) for send in ledger.require(warehouse, name, send_date)]


def _result(warehouse: Warehouse, send: Send, days: int) -> Result:
    run = warehouse.live_run()
    with warehouse.tables(run).connect() as db:
        ledger.attach(db, warehouse, only=[send])
        rows = records(run_sql(db, "campaigns/results", send_date=send.send_date, days=days))
        [(has_amounts,)] = db.execute("SELECT count(amount) > 0 FROM bookings").fetchall()
    arms = {row["arm"]: row for row in rows}
    treated, holdout = arms.get("treated"), arms.get("holdout")
    days_known = min(max((run.as_of - send.send_date).days, 0), days)
    notes = []
    if days_known < days:
        notes.append(f"The live run knows {days_known} of the window's {days} days, so these figures will change.")
    if not holdout:
        notes.append("The send has no holdout, so what it added cannot be told from what members would book anyway.")
    elif days_known and min(row["bookers"] for row in rows) < FEW_BOOKERS:
        notes.append(
            f"Under {FEW_BOOKERS} members booked in one arm: rely on the interval of the share who booked only."
        )
    if unpriced := sum(row["unpriced"] for row in rows):
        notes.append(f"{unpriced:,} bookings have no amount, and add nothing to revenue.")
    measures = {}
    if treated and days_known:
        measures["share_who_booked"] = compare_shares(
            *((arm["bookers"], arm["members"]) for arm in (treated, holdout) if arm)
        )
        for name in ("bookings", "revenue") if has_amounts else ("bookings",):
            summaries = (
                (arm[f"{name}_mean"], arm[f"{name}_variance"], arm["members"]) for arm in (treated, holdout) if arm
            )
            measures[f"{name}_per_member"] = compare_means(*summaries)
    sizes = [arm["members"] if arm else 0 for arm in (treated, holdout)]
    return Result(
        send.campaign,
        send.send_date,
        send.send_date + timedelta(days - 1),
        days_known,
        sizes[0],
        sizes[1],
        measures,
        notes,
    )


def compare_shares(treated: tuple[int, int], holdout: tuple[int, int] | None = None) -> Measure:
    """From (successes, members), by Newcombe's hybrid of Wilson intervals, which holds for small and zero counts."""
    if not holdout:
        return Measure(treated[0] / treated[1])
    first, second = treated[0] / treated[1], holdout[0] / holdout[1]
    (low_1, high_1), (low_2, high_2) = (
        stats.binomtest(*arm).proportion_ci(CONFIDENCE, method="wilson") for arm in (treated, holdout)
    )
    difference = first - second
    below, above = math.hypot(first - low_1, high_2 - second), math.hypot(high_1 - first, second - low_2)
    return Measure(first, second, difference, difference - below, difference + above)


def compare_means(treated: tuple[float, float, int], holdout: tuple[float, float, int] | None = None) -> Measure:
    """From (mean, variance, members), by Welch's t. An arm in which all did the same says nothing about its spread."""
    if not holdout:
        return Measure(treated[0])
    difference = treated[0] - holdout[0]
    if not (treated[1] and holdout[1]):
        return Measure(treated[0], holdout[0], difference)
    errors = [(variance / members, members - 1) for _, variance, members in (treated, holdout)]
    variance = sum(error for error, _ in errors)
    freedom = variance**2 / sum(error**2 / degrees for error, degrees in errors)
    margin = float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom)) * math.sqrt(variance)
    return Measure(treated[0], holdout[0], difference, difference - margin, difference + margin)
