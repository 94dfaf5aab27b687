"""A run's report: one HTML page that needs nothing else."""

import json
from pathlib import Path
from typing import Any

from nextstay.analysts.map import draw_map
from nextstay.analysts.output import as_text
from nextstay.analysts.session import connect, run_query
from nextstay.pages import render_page
from nextstay.warehouse.files import write_text
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse

QUERIES = ("outcomes", "clusters", "coming_events", "drift", "coverage", "top_hotels", "reasons", "rejects")


def write_report(warehouse: Warehouse, run: Manifest, path: Path | None = None) -> Path:
    tables = warehouse.tables(run)
    earlier = [other for other in warehouse.published_runs() if other.as_of < run.as_of]
    with connect(warehouse.root, run.run_id) as connection:
        results = {name: run_query(connection, name, {}).read_all().to_pylist() for name in QUERIES}
    (ranker,) = tables.arrow("ranker", ["trained_as_of", "summary"]).to_pylist()

    page = render_page(
        "analysts/report.html",
        cell=lambda value: f"{value:,}" if type(value) is int else as_text(value),
        run=run,
        rows={name: tables.rows(name) for name in run.tables},
        ranker=json.loads(ranker["summary"]) | ranker,
        results=results,
        sizes=_changed_sizes(run, earlier[-1]) if earlier else None,
        lists=run.list_metrics,
        map=draw_map(tables),
        checks=[check for step in run.steps.values() for check in step.checks],
        warnings=run.all_warnings,
        skipped={method: lack for step in run.steps.values() for method, lack in step.skipped.items()},
    )
    path = path or warehouse.area("reports") / run.run_id / "report.html"
    write_text(path, page)
    return path


def _changed_sizes(run: Manifest, earlier: Manifest) -> list[dict[str, Any]]:
    sizes = [(name, earlier.tables[name].rows, now.rows) for name, now in run.tables.items() if name in earlier.tables]
    return [
        {"table": name, "before": before, "now": now, "change": now - before}
        for name, before, now in sizes
        if before != now
    ]
