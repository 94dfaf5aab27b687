"""Fetches the coming events around the hotels, for the night to pick up.

Runs at 00:30 UTC. It contacts only the sources that are set under `[crawl]` in the settings, and with none it succeeds
without fetching anything. Running out of the daily quota is no failure: the next crawl goes on from there.

**If it fails or is late**, the night goes on with the stored events and a warning. New events and cancellations are
missed until a crawl succeeds, and after some days campaigns with events stop. The end of the log names the cause, such
as a refused key, a source that is down, or a crawl that found too little to be believed.

**A rerun is safe.** It counts against the same daily quota.
"""

from datetime import timedelta

from airflow.sdk import CronTriggerTimetable

from nextstay.scheduling.commands import Command
from nextstay.scheduling.credentials import crawl_keys, input_urls
from nextstay.scheduling.policy import nextstay_dag

with nextstay_dag(
    "nextstay_crawl_events",
    __doc__,
    schedule=CronTriggerTimetable("30 0 * * *", timezone="UTC"),
    task_timeout=timedelta(hours=4),
    late_after=timedelta(hours=2, minutes=30),
):
    Command(
        task_id="events", arguments=["crawl", "events"], paths=["input", "config"], credentials=[crawl_keys, input_urls]
    )
