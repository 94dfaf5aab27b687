"""Exports the campaigns whose schedule is due, once a night is published.

It reads the campaign files in `NEXTSTAY_CAMPAIGNS` and writes to `NEXTSTAY_OUTBOX`. It is skipped when those are not
set, after a backfill, and after a run that did not become the live one. Triggered by hand, it exports what is due from
the live run.

**If it fails or is late**, the marketers lack at least one of today's lists: tell them. The log names the campaign and
the cause. An export stops on purpose when it cannot be sure of consent, as when opt-outs cannot be read. Mend the
file; do not work around it.

**A rerun is safe.** A campaign and a send date count as one send, however often they are exported.
"""

from datetime import timedelta

from airflow.sdk import AssetTriggeredTimetable

from nextstay.scheduling.assets import PUBLISHED
from nextstay.scheduling.night import ExportDueCampaigns
from nextstay.scheduling.policy import nextstay_dag

with nextstay_dag(
    "nextstay_campaigns",
    __doc__,
    schedule=AssetTriggeredTimetable(assets=PUBLISHED, batch_asset_events=True),
    task_timeout=timedelta(hours=2),
    late_after=timedelta(hours=2),
):
    ExportDueCampaigns(task_id="export_due")
