"""Tunes the models and retrains the ranker on the live run's data, for later nights to reuse.

Runs on Saturdays at 12:00 UTC, with the live run's settings and without Spark. A new ranker is promoted only if it is
no worse than the one in use.

**If it fails or is late**, nights go on with what they have, so this can wait for office hours. It fails until a first
night has been published. The end of the log names the cause.

**A rerun is safe.** It publishes no tables and exports nothing.
"""

from datetime import timedelta

from airflow.sdk import CronTriggerTimetable

from nextstay.scheduling.commands import Command
from nextstay.scheduling.policy import nextstay_dag

with nextstay_dag(
    "nextstay_tuning",
    __doc__,
    schedule=CronTriggerTimetable("0 12 * * 6", timezone="UTC"),
    task_timeout=timedelta(hours=10),
    late_after=timedelta(hours=12),
):
    Command(task_id="tune", arguments=["tune"], paths=[])
