"""The tasks of a night, and the assets that tell of it."""

import uuid
from datetime import UTC, date
from typing import TYPE_CHECKING, Any

from airflow.sdk import Asset, Context
from airflow.sdk.exceptions import AirflowSkipException

from nextstay.scheduling.commands import Command, optional_path, required_path

if TYPE_CHECKING:
    from nextstay.warehouse.store import Warehouse

# Users' own DAGs can update this one once the input files are in place, with an optional "as_of" in its metadata.
INPUT_READY = Asset("nextstay_input")
PUBLISHED = Asset("nextstay_published")


def resolve_as_of(context: Context) -> date:
    """The parameter, else the triggering event's date, else the logical date, else when the run was due (UTC).

    Asset-triggered and some manual runs have no logical date, and the data interval of a cron run is empty.
    """
    run = context["dag_run"]
    events = sorted(run.consumed_asset_events, key=lambda event: event.timestamp, reverse=True)
    for given in (context["params"].get("as_of"), *(event.extra.get("as_of") for event in events[:1])):
        if given:
            return date.fromisoformat(str(given))
    return (run.logical_date or run.run_after).astimezone(UTC).date()


class StartNight(Command):
    """Fixes the as-of date and makes the run, which the later tasks find by XCom."""

    def __init__(self, **options: Any) -> None:
        super().__init__(task_id="start", arguments=["step", "start"], **options)

    def execute(self, context: Context) -> str:
        as_of = resolve_as_of(context)
        # New on every try, so that no earlier run's manifest is written over. Finished steps are reused all the same.
        run_id = f"{as_of}-{uuid.uuid4().hex[:6]}"
        self.run_command("--run-id", run_id, "--as-of", str(as_of), "--input", required_path("input"))
        return run_id


class NightStep(Command):
    def __init__(self, *, step: str, **options: Any) -> None:
        super().__init__(task_id=step, arguments=["step", step], **options)

    def execute(self, context: Context) -> None:
        run_id = context["ti"].xcom_pull(task_ids="start")
        if _warehouse().run(run_id).published_at:
            self.log.info("Run %s is published, and stays as it is. To make a new one, clear the task start.", run_id)
        else:
            self.run_spark_command("--run-id", run_id)


class PublishNight(Command):
    def __init__(self, **options: Any) -> None:
        super().__init__(task_id="publish", arguments=["step", "publish"], outlets=[PUBLISHED], **options)

    def execute(self, context: Context) -> None:
        warehouse, run_id = _warehouse(), context["ti"].xcom_pull(task_ids="start")
        if not _is_settled(warehouse, run_id):
            self.run_command("--run-id", run_id)
        context["outlet_events"][PUBLISHED].extra = {
            "run_id": run_id,
            "as_of": str(warehouse.run(run_id).as_of),
            "is_backfill": context["dag_run"].run_type == "backfill",
            "is_live": warehouse.live_night().run_id == run_id,
        }


class ExportDueCampaigns(Command):
    def __init__(self, **options: Any) -> None:
        super().__init__(arguments=["campaign", "export-due"], **options)

    def execute(self, context: Context) -> None:
        if not (optional_path("campaigns") or optional_path("outbox")):
            raise AirflowSkipException("NEXTSTAY_CAMPAIGNS and NEXTSTAY_OUTBOX are not set.")
        run = context["dag_run"]
        nights = [event.extra for event in run.consumed_asset_events]
        is_due = any(night.get("is_live") and not night.get("is_backfill") for night in nights)
        # A person who triggers this DAG by hand wants the live run's campaigns.
        if not (is_due or run.run_type == "manual"):
            raise AirflowSkipException("A backfill, or a run that did not become the live one, exports nothing.")
        self.run_command(required_path("campaigns"), "--out", required_path("outbox"))


def _warehouse() -> "Warehouse":
    from nextstay.warehouse.store import Warehouse

    return Warehouse(required_path("warehouse"))


def _is_settled(warehouse: "Warehouse", run_id: str) -> bool:
    """Whether publishing the run again could only rewrite its manifest, or put it in front of a later run.

    That it is marked as published is not enough: the process may have died before it switched the pointer.
    """
    run = warehouse.run(run_id)
    if not run.published_at or not warehouse.live_run_id():
        return False
    live = warehouse.live_night()
    return (live.as_of, live.published_at) >= (run.as_of, run.published_at)
