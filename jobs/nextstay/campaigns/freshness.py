"""Whether the run and its events are recent enough to send."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from nextstay.campaigns.draft import Draft
from nextstay.crawl.store import last_good_events_crawl


def staleness(draft: Draft) -> list[str]:
    """What is too old, and what to do about it."""
    limits, run, now = draft.settings.campaigns, draft.run, datetime.now(UTC)
    ages = [(f"Run {run.run_id} was published", run.published_at, "max_run_age_days", "Run the night again")]
    if draft.campaign.behaviour.has_events:
        crawled_at = last_good_events_crawl(draft.warehouse)
        ages += [
            ("Events were last crawled", crawled_at, "max_event_age_days", "Crawl events, then run the night"),
            ("The events file was written", _events_written_at(draft), "max_event_age_days", "Renew it, run the night"),
        ]
    return [
        f"{what} on {when:%Y-%m-%d}, over {getattr(limits, limit):g} days ago (campaigns.{limit}). {remedy}."
        for what, when, limit, remedy in ages
        if when and now - when.replace(tzinfo=UTC) > timedelta(getattr(limits, limit))
    ]


def _events_written_at(draft: Draft) -> datetime | None:
    """When the newest of the run's events files was written. The run's start stands in for one that is gone."""
    paths = [Path(path) for path in draft.run.inputs.get("events", [])]
    own = [path for path in paths if not path.is_relative_to(draft.warehouse.root)]
    times = [datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in own if path.exists()]
    return max(times, default=draft.run.started_at) if own else None
