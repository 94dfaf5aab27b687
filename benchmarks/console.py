"""Time every page of the console, and its audience count, over two years of weekly sends.

    python -m benchmarks.console WAREHOUSE

The warehouse is changed, so give it a copy that has a published night. One campaign is exported to all members, its
record is copied to each week of those years with made-up clicks, and the night is run again. The campaigns and the
outbox are kept in WAREHOUSE-console, and a second call only times the pages.

Pages are found from the application's routes and by following links. Today is taken to be the run's as-of date.
Requests go straight to the application, so no browser or network is timed.
"""

import html
import logging
import os
import re
import shutil
import sys
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch
from urllib.parse import parse_qs, urljoin, urlsplit

import pyarrow as pa
from flask.testing import FlaskClient
from werkzeug.exceptions import HTTPException

from benchmarks.results import ANSWERS, timed
from nextstay.campaigns import clock
from nextstay.campaigns.definition.kinds import KINDS
from nextstay.campaigns.sends.drafting import Options
from nextstay.campaigns.sends.emails import Emails
from nextstay.campaigns.sends.export import export
from nextstay.console.server import create_app
from nextstay.console.site import Site
from nextstay.operations.email_events import store_events
from nextstay.operations.night import run_night
from nextstay.settings import Settings
from nextstay.warehouse import ledger
from nextstay.warehouse.store import Warehouse
from nextstay.warehouse.tables import connect

EXAMPLES = Path(__file__).parent.parent / "examples" / "campaigns"
NAME, WEEKS = "weekly", 104
# No link leads to these, or the first that does is not the slowest of its kind.
FIRST_PAGES = [f"/campaigns/{NAME}.toml", f"/results/{NAME}", "/editor/choices/hotels?q=a"]
NOT_PAGES = ("static", "sign_in.", "home.job")


def add_sends(warehouse: Warehouse, folder: Path) -> None:
    run, campaigns = warehouse.live_run(), shutil.copytree(EXAMPLES, folder / "campaigns")
    (campaigns / "archive").mkdir()
    (campaigns / "destination.toml").rename(campaigns / "archive" / "destination.toml")
    (file := campaigns / f"{NAME}.toml").write_text(
        f'name = "{NAME}"\nkind = "hotels"\nschedule = "{run.as_of:%A}"\npriority = 9\nholdout = 0.1\n'
        "[variants.usual]\n[variants.short]\nslots = 2\n"
    )
    rules = "global_holdout = 0.05, min_gap_days = 0, max_emails = 99"  # Earlier sends must not empty the list.
    (config := folder / "settings.toml").write_text(f"campaigns = {{ {rules} }}")
    with timed("One export"):
        export(file, warehouse, folder / "out", Options(config=config))
    real, copies, events = ledger.find(warehouse, NAME, run.as_of), [], []
    assert real and real.members
    with timed(f"Copying it to {WEEKS} weeks"), warehouse.lock("ledger"), connect() as db:
        for name, table in {"drawn": "ledger_members", "slots": "ledger_slots"}.items():
            db.read_parquet(str(ledger.file(warehouse, real, table))).to_table(name)
        for week in range(WEEKS, 0, -1):
            day = run.as_of - timedelta(weeks=week)
            # The copies share the files of its emails, which name no send.
            send = replace(real, send_id=f"{NAME}{week}", send_date=day, due_date=day, state="delivered", folders=[])
            copies.append(ledger.store(warehouse, send, db, {"ledger_members": "drawn", "ledger_slots": "slots"}))
            events.append(db.sql(ANSWERS, params={"day": day, "tag": f"{NAME}.{day:%Y%m%d}"}).to_arrow_table())
        ledger.update(warehouse, *copies)
    with timed(f"Storing {sum(map(len, events)):,} email events"):
        store_events(warehouse, pa.concat_tables(events), "a benchmark")
    with timed("The night"):
        run = run_night(warehouse, run.input_folder, run.as_of, Settings.from_stored(run.settings))
    assert not run.fallbacks, run.fallbacks


def _html(answer: Any) -> str:
    """A download is not read, since a list can take a gigabyte."""
    return answer.text if answer.mimetype == "text/html" else ""


def show(name: str, ask: Callable[[], Any]) -> tuple[float, Any]:
    """Print the seconds to the first answer and to one with no progress bar, and the median of three more.

    Returns the slower of the first and the median, and the last answer.
    """
    start, answer = time.perf_counter(), ask()
    first = time.perf_counter() - start
    while "data-pending" in _html(answer):
        time.sleep(0.25)
        answer = ask()
    whole, later = time.perf_counter() - start, []
    for _ in range(3):
        start = time.perf_counter()
        ask().close()
        later.append(time.perf_counter() - start)
    has_failed = answer.status_code != 200 or (isinstance(answer.json, dict) and answer.json.get("errors"))
    has_alert = bool(re.search(r'role="alert"(?![^>]* hidden)', _html(answer)))
    note = f"  FAILED with {answer.status_code}" if has_failed else "  shows an alert" * has_alert
    print(f"{name[:60]:62}{first:8.2f}{whole:8.2f}{median(later):8.2f}{note}", flush=True)
    return max(first, median(later)), answer


def time_pages(client: FlaskClient, first_pages: list[str]) -> None:
    """One page for each route and set of parameters."""
    routes = [rule for rule in client.application.url_map.iter_rules() if "GET" in (rule.methods or ())]
    routes = [rule for rule in routes if not rule.endpoint.startswith(NOT_PAGES)]
    waiting, unlinked = deque(["/", *first_pages]), [rule for rule in routes if not rule.arguments]
    router = client.application.url_map.bind("localhost")
    seconds: dict[tuple[str, ...], float] = {}
    while waiting or (unlinked := [rule for rule in unlinked if rule.endpoint not in {each[0] for each in seconds}]):
        address = waiting.popleft() if waiting else unlinked.pop().rule
        try:
            endpoint = router.match(urlsplit(address).path)[0]
        except HTTPException:
            continue
        shape = endpoint, *sorted(parse_qs(urlsplit(address).query))
        if shape not in seconds and not endpoint.startswith(NOT_PAGES):
            seconds[shape], answer = show(address, partial(client.get, address, follow_redirects=True))
            links = re.findall(r'(?:href|src)="([/?][^"#]*)', _html(answer))
            waiting += [urljoin(address, html.unescape(link)) for link in links]
    missed = [rule.rule for rule in routes if rule.endpoint not in {shape[0] for shape in seconds}]
    slow = sorted({shape[0] for shape, taken in seconds.items() if taken >= 1})
    print(f"A second or more: {', '.join(slow) or 'none'}. Not reached: {', '.join(missed) or 'none'}.")


def questions_on_stays(site: Site) -> dict[str, dict[str, Any]]:
    """The form's fields for each. A query's answer is kept, so only its first time counts."""
    tables = site.warehouse.tables(site.warehouse.live_run())
    with tables.connect_to(["bookings"]) as db:
        busiest = db.execute("SELECT hotel_id FROM bookings GROUP BY 1 ORDER BY count(*) DESC LIMIT 2").fetchall()
    spend: dict[str, Any] = {"min_spend": "1000"}
    if "rate_code" in tables.kept("bookings"):
        spend["where"] = ["rate_code", "none_of", "CORP"]
    else:
        print("The run keeps no rate_code, so no rule is about a kept column.")
    rules = {
        "a rule over all stays": [spend | {"min_count": "2"}],
        "three rules on stays": [
            {"hotels": busiest[0][0], "min_count": "2"},
            spend,
            {"hotels": busiest[1][0], "max_count": "0"},
        ],
    }
    forms = {
        name: {
            f"members.stays.{number}{key and '.'}{key}": value
            for number, rule in enumerate(listed, 1)
            for key, value in ({"": "yes"} | rule).items()
        }
        for name, listed in rules.items()
    }
    return forms | {"a query": {"members.query": "select member_id from bookings where check_out < $send_date"}}


def measure(site: Site) -> None:
    app = create_app(site, 0)
    client = app.test_client()
    client.get("/sign-in", query_string={"key": app.config["LINK_KEY"]})
    with timed("Reading consent, as the server does at its start"):
        site.audiences.prepare()
    print(f"{'Seconds':62}{'Opens':>8}{'Whole':>8}{'Again':>8}")
    form = {"form_token": re.findall(r'name="form_token" value="([^"]+)"', client.get("/activity").text)[0]}
    [send] = ledger.require(site.warehouse, NAME, site.today)
    member = Emails.read(site.warehouse, send).rows["member_id"][0].as_py()
    look_up = partial(client.post, "/members", data=form | {"who": member})
    time_pages(client, [*FIRST_PAGES, f"/sends/{send.send_id}", look_up().location])
    show("Looking up a member", partial(look_up, follow_redirects=True))
    counts = {kind: {"kind": kind, "holdout": "10", "members.min_days_since_stay": "30"} for kind in KINDS}
    for name, fields in (counts | questions_on_stays(site)).items():
        show(f"The count for {name}", partial(client.post, "/editor/audience", data=form | {"base": "{}"} | fields))
    members, sends = site.warehouse.live_run().tables["members"].rows, len(ledger.sends(site.warehouse))
    print(f"{members:,} members, {sends} sends. Load: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def main() -> None:
    logging.disable(logging.WARNING)
    warehouse = Warehouse(sys.argv[1])
    folder = Path(f"{warehouse.root}-console")
    now = datetime.combine(warehouse.live_run().as_of, datetime.min.time(), UTC).replace(hour=12)
    with patch.object(clock, "now", lambda: now):
        if not folder.exists():
            add_sends(warehouse, folder)
        measure(Site(warehouse, folder / "campaigns", folder / "out", Options()))


if __name__ == "__main__":
    main()
