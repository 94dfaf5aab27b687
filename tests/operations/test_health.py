import json
from datetime import UTC, datetime, timedelta

import pytest

from nextstay.warehouse.manifest import Fallback, StepAttempt
from tests.support.deliveries import Site
from tests.support.warehouses import AS_OF, Bench


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "warehouse")


def status(site, *options):
    done = site.command("status", "--format", "json", *options)
    found = json.loads(done.stdout)
    assert done.exit_code == found["should_page"] == bool(found["reasons"])
    return found


def age(site, hours):
    run = site.warehouse.live_run()
    run.published_at = datetime.now(UTC) - timedelta(hours=hours)
    site.warehouse.save(run)


def test_old_night_pages_however_fresh_its_update(site):
    assert status(site)["reasons"] == ["No run is published."]
    site.publish(0, "h")
    assert not status(site)["should_page"]
    age(site, 31)
    site.update("ann", "h")
    assert status(site)["should_page"] and round(status(site)["live_run"]["age_hours"]) == 31
    assert not status(site, "--max-age-hours", "32")["should_page"]
    assert [site.command("status", *more).exit_code for more in ([], ["--max-age-hours", "30"])] == [0, 1]


def test_failed_night_pages_until_a_later_one_is_published_and_a_failed_backfill_does_not(site):
    site.publish(0, "h")
    for day, should_page in ((-5, False), (1, True)):
        site.warehouse.add_run(Bench(site.warehouse.root, AS_OF + timedelta(day), f"failed{day}").run)
        site.warehouse.save_attempt(f"failed{day}", "score", StepAttempt(failure="The disk is full."))
        assert status(site)["should_page"] == should_page
    assert status(site)["failures"] == [
        {"run_id": "failed1", "kind": "step", "name": "score", "reason": "The disk is full."}
    ]
    site.publish(1, "h")
    assert not status(site)["should_page"]


def test_warnings_step_times_and_optional_failures_are_listed_without_paging(site):
    site.publish(0, "h")
    site.command("deliver")
    run = site.warehouse.live_run()
    run.warnings, run.steps["given"].seconds = ["Few events."], 2.5
    run.steps["given"].fallbacks = [Fallback(kind="step", name="topics", reason="", tables=[], as_of=None)]
    site.warehouse.save(run)
    found = status(site)
    assert (found["warnings"], found["steps"]["given"]["seconds"]) == (["Few events."], 2.5)
    assert (found["failures"][0]["kind"], found["should_page"]) == ("optional step", False)


def test_delivery_that_never_comes_pages(site):
    site.destinations = [{"kind": "postgres", "connection": "TEST_BI", "tables": ["hotels"]}]
    site.publish(0, "h")
    assert not status(site)["should_page"]
    age(site, 5)
    assert "TEST_BI.nextstay is behind" in status(site)["reasons"][0]
