import json
import re
from datetime import UTC, datetime, timedelta
from html import unescape

import numpy as np
import pytest

from nextstay.analysts.report import names, report_page, rows, write_report
from nextstay.analysts.report.charts import Point, chart
from nextstay.analysts.session import connect, run_query
from nextstay.errors import NextstayError
from nextstay.methods.models.registry import MODELS
from nextstay.methods.ranking.reasons import REASONS
from nextstay.steps.graph import NIGHT
from nextstay.warehouse.manifest import CheckResult, Fallback, StepAttempt
from tests.support.browser import open_page
from tests.support.deliveries import Site
from tests.support.nights import SETTINGS
from tests.support.warehouses import AS_OF, Bench

HOSTILE = '</script><script>document.title = "ran"</script><img src="x">'


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "warehouse")


def words(page, section=None):
    """What a reader sees of the page, or of one section."""
    page = re.search(f'<section id="{section}".*?</section>', page, re.DOTALL)[0] if section else page
    page = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
    return " ".join(unescape(page).split())


def stored_verdict(warehouse, run_id):
    return words((warehouse.area("reports") / run_id / "report.html").read_text(), "verdict")


def published_page(bench):
    bench.publish()
    return report_page(bench.warehouse)


def map_of(page):
    return json.loads(re.search('id="map-data">(.*?)</script>', page)[1])


def test_night_writes_its_own_report(night):
    page = (night.warehouse.area("reports") / night.run.run_id / "report.html").read_text()
    assert re.search(
        r"(% better than|% worse than|As good as) own hotels and those in fashion", words(page, "accuracy")
    )
    assert "There is no earlier night" in page and "Local models score" in page and len(page) < 1_000_000
    assert len(re.findall("<li>", re.search('id="checks".*', page, re.DOTALL)[0].partition("<script")[0])) == sum(
        len(step.checks) for step in night.run.steps.values()
    )


def test_every_model_reason_and_step_has_a_plain_name():
    assert names.MODELS.keys() == MODELS.keys() and names.REASONS.keys() == set(REASONS)
    assert names.STEPS.keys() == {step.name for step in NIGHT}


def test_night_that_cannot_start_is_in_the_reports_and_the_status(site, tmp_path):
    def start(run_id):
        with pytest.raises(NextstayError, match=r"bookings|hotels|members"):
            site.command("step", "start", "--run-id", run_id, "--input", tmp_path, "--as-of", AS_OF + timedelta(1))

    assert words(report_page(site.warehouse), "verdict").startswith("No night is published yet")
    start("lost")
    assert stored_verdict(site.warehouse, "lost").startswith("This night failed There are no lists yet.")
    assert words(report_page(site.warehouse), "verdict").startswith("The latest night failed")
    site.publish(0, "h")
    start("again")
    verdict = words(report_page(site.warehouse), "verdict")
    assert verdict.startswith("The latest night failed") and "(run again) failed at start" in verdict
    assert site.command("status", "--format", "json").exit_code == 1
    with pytest.raises(NextstayError, match="The step start of run again has not passed"):
        site.command("step", "ingest", "--run-id", "again")


@pytest.mark.slow
def test_stored_reports_follow_a_failure_a_retry_and_a_rollback(night, tmp_path, monkeypatch):
    copy = night.copy(tmp_path)
    site, first = Site(copy.warehouse.root), copy.run.run_id
    (tmp_path / "s.toml").write_text(SETTINGS)

    def step(name, *more):
        site.command("step", name, "--run-id", "second", *more)

    step("start", "--input", copy.input, "--as-of", AS_OF, "--config", tmp_path / "s.toml")
    with pytest.raises(NextstayError, match="cannot be published"):
        step("publish")
    assert "(run second) failed at publish" in stored_verdict(site.warehouse, first)
    with monkeypatch.context() as patch, pytest.raises(NextstayError, match="ingest"):
        patch.setattr("nextstay.night.runner.step_key", lambda *_: "new")
        patch.setattr("nextstay.night.runner.resolve_name", lambda name: lambda job: 1 / 0)
        step("ingest")
    assert re.match("The latest night failed.*failed at ingest", stored_verdict(site.warehouse, first))
    assert stored_verdict(site.warehouse, "second").startswith("This night failed")

    for name in ("ingest", "audit", "publish"):
        step(name)
    assert re.match("Healthy|Published, with warnings", stored_verdict(site.warehouse, "second"))
    assert stored_verdict(site.warehouse, first).startswith("This night is not the live one")

    site.command("rollback")
    assert stored_verdict(site.warehouse, "second").startswith("This night was rolled back")
    assert stored_verdict(site.warehouse, first).startswith("The latest night was rolled back")
    status = json.loads(site.command("status", "--format", "json").stdout)
    assert not status["should_page"] and "(run second) was rolled back" in status["warnings"][0]


def test_verdict_names_the_gravest_thing_and_lists_the_others(site):
    site.publish(0, "h")
    run = site.warehouse.live_run()

    def verdict():
        site.warehouse.save(run)
        return words(report_page(site.warehouse), "verdict")

    assert verdict().startswith("Healthy") and "Every step ran" in verdict()
    run.steps["given"].skipped = {"uplift": "finished sends"}
    assert "Skipped for lack of data: “Learning whom an email moves”" in verdict() and "Every step" not in verdict()
    run.steps["given"].checks = [CheckResult(table="hotels", check="is as large as before", outcome="warned")]
    assert verdict().startswith("Published, but 1 of 1 checks warned")
    run.steps["given"].fallbacks = [Fallback(kind="step", name="topics", reason="", tables=[], as_of=None)]
    assert verdict().startswith("Published, but part of the night failed")
    run.published_at -= timedelta(hours=31)
    assert verdict().startswith("The lists are out of date") and "The step topics failed" in verdict()


def test_error_of_a_later_night_shows_no_address_and_goes_with_an_erasure(site):
    site.publish(0, "h")
    site.warehouse.add_run(Bench(site.warehouse.root, AS_OF + timedelta(1), "failed").run)
    site.warehouse.save_attempt("failed", "ingest", StepAttempt(failure="Such as 'M77' and ann@example.com."))
    site.command("report")
    assert "M77" in stored_verdict(site.warehouse, "day0") and "ann@" not in stored_verdict(site.warehouse, "day0")
    site.command("forget", "M77")
    assert "M77" not in stored_verdict(site.warehouse, "day0")


@pytest.mark.parametrize(
    ("ndcg", "headline"), [(0.333, "11% better than"), (0.27, "10% worse than"), (0.3, "As good as")]
)
def test_accuracy_is_put_against_the_baseline(bench, ndcg, headline):
    summary = {"ndcg": ndcg, "source_ndcg": {"recent_popular": 0.1, "own_history": 0.3, "ease": 0.31}}
    bench.put("ranker", [{"trained_as_of": AS_OF, "summary": json.dumps(summary)}])
    assert f"{headline} own hotels, then popular ones" in words(published_page(bench), "accuracy")


def test_local_models_are_compared_at_the_latest_evaluation_where_a_country_has_them(bench):
    scores = [(0, "ease", "local", "FR", 0.4), (0, "ease", "global", "FR", 0.2), (0, "bpr", "local", "FR", 0.1)]
    scores += [(0, "bpr", "global", "FR", 0.2), (0, "ease", "global", "DE", 0.9)]
    scores += [(7, "ease", "local", "FR", 0.0), (7, "ease", "global", "FR", 0.5)]
    bench.put(
        "model_accuracy",
        [
            {"evaluated_on": AS_OF - timedelta(age), "model": m, "scope": s, "country": c, "members": 50, "ndcg": n}
            for age, m, s, c, n in scores
        ],
    )
    page = published_page(bench)
    assert "France 50 0.250 0.200 +25.0% 1 of 2" in words(page, "countries") and "Germany" not in words(page)
    assert "Local models score 25.0% higher overall" in page
    assert "25 May 2026: 0.5 1 Jun 2026: 0.55" in words(page, "accuracy")


def test_coming_events_count_each_member_once_over_both_kinds_of_package(bench):
    now = datetime.combine(AS_OF, datetime.min.time())
    bench.put(
        "major_events",
        [{"event_id": e, "title": e, "starts_at": now + timedelta(days)} for e, days in (("Gig", 9), ("Past", -9))],
    )
    bench.put("hotels", [{"hotel_id": "h1", "name": "Near"}, {"hotel_id": "h2", "name": "Liked"}])
    offers = [("ann", "event_centric", "h1"), ("ann", "hotel_centric", "h2"), ("bob", "hotel_centric", "h2")]
    bench.put(
        "hotel_event_recommendations",
        [{"member_id": m, "approach": a, "hotel_id": h, "event_id": "Gig", "distance_km": 1.5} for m, a, h in offers],
    )
    bench.put("event_demand", [{"event_id": "Gig", "interested_members": n, "booked_stays": 4} for n in (1, 0)])
    page = published_page(bench)
    assert "1 coming major events" in words(page)
    assert words(page, "events").endswith(
        "Gig 10 Jun 2026 Liked 1.5 km away, 2 members Near 1.5 km away, 1 member 2 1 8"
    )
    with connect(bench.warehouse.root) as connection:
        released = ["date", "title", "venue_name", "city", "members"]
        assert run_query(connection, "coming_events", {}).schema.names[:5] == released


def test_sampled_page_says_so_and_estimates_the_events_members(night, monkeypatch):
    def first_count(page):
        return int(re.search(r'"Members offered it" class="number"><div>([\d,]+)', page)[1].replace(",", ""))

    whole = report_page(night.warehouse)
    monkeypatch.setattr(rows, "SAMPLE_ROWS", 4000)
    sampled = report_page(night.warehouse)
    assert "From a sample of 400 members" in words(sampled, "lists") and "From a sample of" not in words(whole, "lists")
    assert first_count(sampled) == pytest.approx(first_count(whole), rel=0.3)


def test_every_point_of_a_chart_lies_within_it():
    random = np.random.default_rng(0)
    for _ in range(200):
        values = random.normal(size=random.integers(1, 5)) * 10.0 ** random.integers(-4, 4) * random.integers(2)
        drawn = chart({"x": [Point(AS_OF + timedelta(day), value) for day, value in enumerate(values)]})
        assert 2 <= len(drawn.ticks) <= 7
        assert all(0 <= float(drawn.y(value)[:-1]) <= 100 for value in [0, *values])


def test_map_has_the_coast_in_detail_near_a_hotel_and_keeps_names_as_text(bench):
    def points_near(page, longitude, latitude):
        rings = [np.reshape(ring, (-1, 2)).cumsum(axis=0) / 1000 for land in map_of(page)["land"] for ring in land]
        return (abs(np.concatenate(rings) - (longitude, latitude)) < 0.4).all(axis=1).sum()

    bench.put("hotels", [{"hotel_id": "h", "name": HOSTILE, "latitude": 43.3, "longitude": 5.37}])
    marseille = published_page(bench)
    bench.put("hotels", [{"hotel_id": "h", "latitude": -90, "longitude": 180}])
    assert points_near(marseille, 5.37, 43.3) > 5 * points_near(report_page(bench.warehouse), 5.37, 43.3) > 0
    assert map_of(marseille)["hotels"][0][:3] == [HOSTILE, 43.3, 5.37] and "<img" not in marseille.split("</main>")[0]


@pytest.mark.slow
def test_map_names_places_as_text_and_an_old_page_says_so_in_chromium(bench, tmp_path):
    place = {"latitude": 48.85, "longitude": 2.35}
    bench.put("hotels", [{"hotel_id": "h", "name": f"Hotel {HOSTILE}", "city": HOSTILE} | place])
    bench.put("major_venues", [{"name": f"Venue {HOSTILE}"} | place | {"latitude": 48.855}])
    outline = "POLYGON ((2.3 48.8, 2.4 48.8, 2.4 48.85, 2.3 48.85, 2.3 48.8))"
    bench.put("grid_regions", [{"name": f"Region {HOSTILE}", "hotel_count": 1, "geometry": outline}])
    bench.publish()
    bench.run.published_at = datetime.now(UTC) - timedelta(hours=40)
    path = write_report(bench.warehouse, bench.run, tmp_path / "report.html")  # The stored run is fresh.
    assert words(path.read_text(), "verdict").startswith("Healthy")

    page = open_page(path, width=500)

    assert not (page.console or page.find("img")) and page.find("canvas")
    assert "The lists are out of date" in page.text and "published 40 hours ago" in page.text
    kinds = {each["class"].split()[2] for each in page.find("div") if " label " in each.get("class", "")}
    assert kinds == {"hotel", "venue", "region"}
    assert all(f"{kind} {HOSTILE}" in page.text for kind in ("Hotel", "Venue", "Region"))
