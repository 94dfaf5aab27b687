"""Folds the last hour's bookings, cancellations and new hotels into the live run, and refreshes those members' lists.

Runs at 20 past each hour, with the live run's settings and without Spark. It exports no campaigns.

**If it fails or is late**, nothing was published, and lists stay as the night or the last update left them. The next
update, or the next night, catches up on everything, so one failure can wait. The end of the log names the cause. It
fails until a first night has been published. If the log says that only a delivery failed, the update is live and a
destination is behind.

**A rerun is safe**, also while the night runs. What is already in the live run changes nothing, and an update of an
older night never replaces a newer one.
"""

from datetime import timedelta

from airflow.sdk import CronTriggerTimetable

from nextstay.scheduling.commands import Command
from nextstay.scheduling.credentials import destination_urls, live_input_urls
from nextstay.scheduling.policy import nextstay_dag

with nextstay_dag(
    "nextstay_updates",
    __doc__,
    schedule=CronTriggerTimetable("20 * * * *", timezone="UTC"),
    task_timeout=timedelta(minutes=30),
    late_after=timedelta(hours=1),
):
    Command(task_id="update", arguments=["update"], paths=["input"], credentials=[destination_urls, live_input_urls])
