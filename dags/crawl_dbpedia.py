"""Fetches venues and artists from DBpedia, for the night to pick up.

Runs on Sundays at 12:00 UTC. Unless `crawl.dbpedia.url` is set, it succeeds without fetching anything.

**If it fails or is late**, the night goes on with the last good copy and a warning. Venues and artists change slowly,
so this can wait for office hours. The end of the log names the cause, such as an endpoint that is down or sends partial
replies, or a crawl that found too little to be believed.

**A rerun is safe.** A table is replaced only by a whole crawl.
"""

from datetime import timedelta

from airflow.sdk import CronTriggerTimetable

from nextstay.scheduling.commands import Command
from nextstay.scheduling.policy import nextstay_dag

with nextstay_dag(
    "nextstay_crawl_dbpedia",
    __doc__,
    schedule=CronTriggerTimetable("0 12 * * 0", timezone="UTC"),
    task_timeout=timedelta(hours=4),
    late_after=timedelta(hours=8),
    max_active_tasks=1,  # A warehouse has one crawl at a time.
):
    Command(task_id="venues", arguments=["crawl", "venues"])
    Command(task_id="artists", arguments=["crawl", "artists"])
