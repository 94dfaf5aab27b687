"""The tasks of a night."""

import uuid
from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context, chain
from airflow.sdk.exceptions import AirflowRescheduleException, AirflowSkipException

from nextstay.scheduling.assets import DELIVERED, INPUT_READY, PUBLISHED, table_assets
from nextstay.scheduling.commands import (
    Command,
    input_options,
    optional_path,
    provide_storage_credentials,
    required_path,
)
from nextstay.scheduling.credentials import destination_urls, input_urls, live_input_urls
from nextstay.scheduling.policy import AlreadyAlerted, notify
from nextstay.steps.graph import NIGHT

if TYPE_CHECKING:
    from nextstay.warehouse.store import Warehouse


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
        inlets = [INPUT_READY, *table_assets("input", "nextstay_input")]
        super().__init__(
            task_id="start", arguments=["step", "start"], inlets=inlets, credentials=[input_urls], **options
        )

    def execute(self, context: Context) -> str:
        # A backfill has a limit of its own, ten runs by default, in the place of the DAG's max_active_runs.
        if _is_backfill(context) and (earlier := context["ti"].get_previous_dagrun(state="running")):
            self.log.info("Waiting for the run %s, since a backfill runs one night at a time.", earlier.run_id)
            raise AirflowRescheduleException(datetime.now(UTC) + timedelta(minutes=1))
        as_of = resolve_as_of(context)
        # New on every try, so that no earlier run's manifest is written over. Finished steps are reused all the same.
        run_id = f"{as_of}-{uuid.uuid4().hex[:6]}"
        self.run_command("--run-id", run_id, "--as-of", str(as_of), *input_options())
        return run_id


class NightSteps(Command):
    def __init__(self, *, task_id: str, **options: Any) -> None:
        self.steps = NIGHT.tasks[task_id]
        if NIGHT[self.steps[0]].is_optional:
            # The next task waits for its retry. If that fails too, `publish` raises the one alert.
            options |= {"retries": 1, "retry_delay": timedelta(minutes=1), "on_failure_callback": []}
        if any(NIGHT[name].is_optional for name in NIGHT.before(self.steps)):
            # No rule says "whatever the optional ones do", so the task starts regardless and looks for itself.
            options["trigger_rule"] = "all_done"
        doc = f"Runs the steps {', '.join(self.steps)}."
        super().__init__(task_id=task_id, arguments=["step", task_id], doc_md=doc, **options)

    def execute(self, context: Context) -> None:
        run_id = context["ti"].xcom_pull(task_ids="start")
        earlier = takewhile(lambda steps: steps != self.steps, NIGHT.tasks.values())
        if run_id and _warehouse().run(run_id).published_at:
            self.log.info("Run %s is published, and stays as it is. To make a new one, clear the task start.", run_id)
        elif missing := _missing_steps(run_id, [name for steps in earlier for name in steps]):
            raise AirflowSkipException(f"The step {missing[0]} has not passed.")
        else:
            # A backfill's night leaves room for the regular one, which never waits for it.
            self.run_spark_command("--run-id", run_id, tasks_at_once=2 if _is_backfill(context) else 1)


class PublishNight(Command):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            task_id="publish",
            arguments=["step", "publish"],
            outlets=[PUBLISHED, *table_assets("output", "nextstay_published")],
            trigger_rule="all_done",
            credentials=[input_urls],  # It checks the lists that are waiting against consent.
            **options,
        )

    def execute(self, context: Context) -> None:
        run_id = context["ti"].xcom_pull(task_ids="start")
        if missing := _missing_steps(run_id, NIGHT.names):
            raise AlreadyAlerted(f"Nothing was published, because the step {missing[0]} has not passed.")
        warehouse = _warehouse()
        if not _is_settled(warehouse, run_id):
            self.run_command("--run-id", run_id)
            if fallbacks := warehouse.run(run_id).fallbacks:
                names = ", ".join(f"the {fallback.kind} {fallback.name}" for fallback in fallbacks)
                notify(f"Run {run_id} was published although {names} failed. `nextstay status` says why.", context)
        told = {
            "run_id": run_id,
            "as_of": str(warehouse.run(run_id).as_of),
            "is_backfill": _is_backfill(context),
            "is_live": warehouse.live_night().run_id == run_id,
        }
        for asset in self.outlets:
            context["outlet_events"][asset].extra = told


def add_night_tasks() -> None:
    """Add the night to the current DAG. The tasks take turns, since each runs its own steps side by side."""
    deliver = Command(task_id="deliver", arguments=["deliver"], credentials=[destination_urls], outlets=[DELIVERED])
    chain(StartNight(), *(NightSteps(task_id=task) for task in NIGHT.tasks), PublishNight(), deliver)


def _is_backfill(context: Context) -> bool:
    return context["dag_run"].run_type == "backfill"


def _missing_steps(run_id: str | None, names: Collection[str]) -> list[str]:
    """Those of the named steps that the night cannot do without, and that have not passed."""
    if not run_id:
        return ["start"]
    run = _warehouse().run(run_id)
    required = [step.name for step in NIGHT if step.name in names and not step.is_optional]
    return [] if run.published_at else [name for name in required if name not in run.steps]


class ExportDueCampaigns(Command):
    def __init__(self, **options: Any) -> None:
        super().__init__(arguments=["campaign", "export-due"], credentials=[live_input_urls], **options)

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

    provide_storage_credentials()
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
