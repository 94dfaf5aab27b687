"""Folding aliases, and gathering each searcher's searches. A place stays one number, however many hotels it has."""

from collections import Counter
from datetime import datetime, time, timedelta

from nextstay.models.searching import MAX_SEARCHES
from nextstay.night.job import Job, run_sql
from nextstay.search.names import list_place_names
from nextstay.warehouse.contracts import contract

TARGETS = "SELECT (level, target), count(*) FROM searches GROUP BY level, target ORDER BY level, target"


def gather_searches(job: Job, part_count: int) -> None:
    with job.tables.connect() as connection:
        searched = Counter(dict(connection.execute(TARGETS).fetchall()))
    names = list_place_names(job.tables, searched)
    job.write("place_names", names)
    if not searched:
        job.write("member_searches", contract("member_searches").arrow_schema.empty_table())
        return
    known = set(zip(names["level"].to_pylist(), names["name"].to_pylist(), strict=True))
    if unknown := Counter({target: count for target, count in searched.items() if target not in known}):
        examples = ", ".join(f"the {level} {target[:40]!r}" for (level, target), _ in unknown.most_common(3))
        job.warn(
            f"searches: {unknown.total():,} of {searched.total():,} name no hotel and no place with one, and are not "
            f"used. The commonest: {examples}. If these are the site's own ids, list them in place_aliases."
        )
    frames = {"searches": job.read("searches").repartition(part_count, "member_id"), "names": job.read("place_names")}
    since = datetime.combine(job.as_of - timedelta(job.settings.search.history_days), time()).isoformat()
    job.write("member_searches", run_sql(job.spark, "search/member_searches", frames, since=since, most=MAX_SEARCHES))
