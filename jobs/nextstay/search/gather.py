"""Folding aliases, and gathering each searcher's searches. A place stays one number, however many hotels it has."""

from datetime import datetime, time, timedelta

from nextstay.models.searching import MAX_SEARCHES
from nextstay.night.job import Job, run_sql
from nextstay.search.names import list_place_names
from nextstay.search.samples import query
from nextstay.warehouse.contracts import contract


def gather_searches(job: Job, part_count: int) -> None:
    job.write("place_names", list_place_names(job.tables))
    if not job.tables.rows("searches"):
        job.write("member_searches", contract("member_searches").arrow_schema.empty_table())
        return
    _warn_of_unknown_places(job)
    frames = {"searches": job.read("searches").repartition(part_count, "member_id"), "names": job.read("place_names")}
    since = datetime.combine(job.as_of - timedelta(job.settings.search.history_days), time()).isoformat()
    job.write("member_searches", run_sql(job.spark, "search/member_searches", frames, since=since, most=MAX_SEARCHES))


def _warn_of_unknown_places(job: Job) -> None:
    with job.tables.connect() as connection:
        unknown = connection.execute(query("unknown_places")).fetchall()
    if unknown:
        examples = ", ".join(f"the {level} {target[:40]!r}" for level, target, _ in unknown)
        job.warn(
            f"searches: {unknown[0][-1]:,} of {job.tables.rows('searches'):,} name no hotel and no place with one, and "
            f"are not used. The commonest: {examples}. If these are the site's own ids, list them in place_aliases."
        )
