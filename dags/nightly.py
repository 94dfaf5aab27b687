"""Turns the input files into audited recommendation tables, and publishes them.

Runs at 03:00 UTC, and whenever the asset `nextstay_input` is updated. `start` fixes the as-of date, the inputs, the
settings and the code. The later tasks take turns, and each runs its steps side by side. Those of `context` and
`insights` are optional.

**If a task fails** and `publish` fails too, nothing was published: readers still see the previous run, and no campaign
is exported. The end of the first failed task's log names the cause and the remedy.

**If `publish` succeeds after a failure**, the step or input was optional. The lists went out with its last good
tables or without them, so it can be mended in working hours. `nextstay status` says what is missing.

**If `deliver` fails**, the night is live and campaigns go out, but a destination still has an earlier run. Mend what
the log names and clear the task, or wait for the next hourly update.

**A rerun is safe.** After a passing fault, such as a full disk, clear the failed task, whose finished steps are kept.
After changing the input files, the settings or the code, clear `start` with everything downstream. That makes a new
run, and reuses each step whose own inputs, settings and code are unchanged.

**If it is late**, the running task's log shows its progress. Readers are not affected.

**For another date**, trigger it with the parameter `as_of`, or backfill. An older date never replaces a newer one, and
a backfill exports no campaigns. Its nights take turns: `start` waits while a run of an earlier date is running.
"""

from datetime import timedelta

from airflow.sdk import AssetOrTimeSchedule, CronTriggerTimetable, Param

from nextstay.scheduling.assets import INPUT_READY
from nextstay.scheduling.night import add_night_tasks
from nextstay.scheduling.policy import nextstay_dag

with nextstay_dag(
    "nextstay_nightly",
    __doc__,
    schedule=AssetOrTimeSchedule(
        timetable=CronTriggerTimetable("0 3 * * *", timezone="UTC"), assets=INPUT_READY, batch_asset_events=True
    ),
    task_timeout=timedelta(hours=4),
    late_after=timedelta(hours=5),
    params={"as_of": Param(None, type=["null", "string"], format="date", description="Default: the run's own date.")},
):
    add_night_tasks()
