"""What each send added: the share of mailed members who booked, less that of the holdout."""

from dataclasses import dataclass
from datetime import date

from nextstay.analysts.report.charts import Chart, Point, chart
from nextstay.analysts.report.rows import Rows

MAX_CAMPAIGNS = 12


@dataclass(frozen=True)
class SendLift:
    send_date: date
    mailed: int
    mailed_share: float
    held_out: int
    held_out_share: float | None
    point: Point | None  # In percentage points. None without a holdout, or before any day is known.
    reading: str


@dataclass(frozen=True)
class CampaignLift:
    name: str
    sends: list[SendLift]  # Newest first.
    chart: Chart | None


def campaign_lifts(rows: Rows) -> list[CampaignLift]:
    """The campaigns that were sent most recently."""
    sends: dict[str, list[SendLift]] = {}
    for row in rows.of("report/sends", needs="campaign_results"):
        sends.setdefault(row.pop("campaign"), []).append(_lift(**row))
    return [
        CampaignLift(name, own, chart({"Lift": [send.point for send in own if send.point]}))
        for name, own in list(sends.items())[:MAX_CAMPAIGNS]
    ]


def _lift(
    send_date: date, days_known: int, mailed: int, mailed_bookers: int, held_out: int, held_out_bookers: int
) -> SendLift:
    from nextstay.methods.experiments.estimators import share_interval  # SciPy's statistics are slow to import.
    from nextstay.scoring.experiments import WINDOW_DAYS

    share = mailed_bookers / mailed
    if not held_out:
        return SendLift(send_date, mailed, share, 0, None, None, "No holdout to compare with")
    other = held_out_bookers / held_out
    low, high = share_interval(share, mailed, other, held_out)
    if is_final := days_known >= WINDOW_DAYS:
        reading = "More members booked" if low > 0 else "Fewer members booked" if high < 0 else "Could be chance"
    else:
        reading = f"Too early to tell: {days_known} of {WINDOW_DAYS} days"
    point = Point(send_date, 100 * (share - other), is_final, (100 * low, 100 * high)) if days_known else None
    return SendLift(send_date, mailed, share, held_out, other, point, reading)
