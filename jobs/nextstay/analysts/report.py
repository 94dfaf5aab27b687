"""A run's report: one HTML page that needs nothing else."""

import json
from pathlib import Path
from typing import Any

import duckdb

from nextstay.analysts.map import draw_map
from nextstay.analysts.output import as_text
from nextstay.analysts.session import connect, run_query
from nextstay.pages import render_page
from nextstay.scoring.arrays import key_limit
from nextstay.warehouse.files import write_text
from nextstay.warehouse.manifest import Manifest
from nextstay.warehouse.store import Warehouse

QUERIES = ("outcomes", "clusters", "coming_events", "drift", "coverage", "top_hotels", "reasons", "rejects")
COMPARED_MEMBERS = 50_000


def write_report(warehouse: Warehouse, run: Manifest, path: Path | None = None) -> Path:
    tables = warehouse.tables(run)
    earlier = [other for other in warehouse.published_runs() if other.as_of < run.as_of]
    with connect(warehouse.root, run.run_id) as connection:
        results = {name: run_query(connection, name, {}).read_all().to_pylist() for name in QUERIES}
        change = _change(connection, warehouse, run, earlier[-1]) if earlier else None
    (ranker,) = tables.arrow("ranker", ["trained_as_of", "summary"]).to_pylist()

    page = render_page(
        "analysts/report.html",
        cell=lambda value: f"{value:,}" if type(value) is int else as_text(value),
        run=run,
        rows={name: tables.rows(name) for name in run.tables},
        ranker=json.loads(ranker["summary"]) | ranker,
        results=results,
        change=change,
        map=draw_map(tables),
        checks=[check for step in run.steps.values() for check in step.checks],
        warnings=run.all_warnings,
        skipped={method: lack for step in run.steps.values() for method, lack in step.skipped.items()},
    )
    path = path or warehouse.area("reports") / run.run_id / "report.html"
    write_text(path, page)
    return path


def _change(
    connection: duckdb.DuckDBPyConnection, warehouse: Warehouse, run: Manifest, earlier: Manifest
) -> dict[str, Any]:
    before, now = warehouse.tables(earlier), warehouse.tables(run)
    query = """
        SELECT member_id, list(hotel_id ORDER BY rank) AS hotel_ids FROM recommendations
        SEMI JOIN (SELECT member_id FROM member_histories WHERE key <= ?) USING (member_id) GROUP BY member_id
    """
    limit = [key_limit(COMPARED_MEMBERS, now.rows("members"))]
    with before.connect() as other:
        connection.register("lists_before", other.sql(query, params=limit).to_arrow_table())
    ((members, same_first, kept),) = connection.execute(
        f"""
        SELECT count(*), avg((now.hotel_ids[1] = old.hotel_ids[1])::INT),
            avg(len(list_intersect(now.hotel_ids, old.hotel_ids)) / len(now.hotel_ids))
        FROM ({query}) AS now JOIN lists_before AS old USING (member_id)
        """,
        limit,
    ).fetchall()
    counts = [
        {
            "table": name,
            "before": before.rows(name),
            "now": now.rows(name),
            "change": now.rows(name) - before.rows(name),
        }
        for name in run.tables
        if name in earlier.tables and before.rows(name) != now.rows(name)
    ]
    return {"as_of": earlier.as_of, "members": members, "same_first": same_first, "kept": kept, "counts": counts}
