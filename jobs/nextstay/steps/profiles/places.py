"""Folding aliases. A place stays one number, however many hotels it has."""

from collections import Counter

from nextstay.night.job import Job
from nextstay.scoring.place_names import list_place_names

TARGETS = "SELECT (level, target), count(*) FROM searches GROUP BY level, target ORDER BY level, target"


def name_places(job: Job) -> None:
    with job.tables.connect() as connection:
        searched = Counter(dict(connection.execute(TARGETS).fetchall()))
    names = list_place_names(job.tables, searched)
    job.write("place_names", names)
    known = set(zip(names["level"].to_pylist(), names["name"].to_pylist(), strict=True))
    if unknown := Counter({target: count for target, count in searched.items() if target not in known}):
        examples = ", ".join(f"the {level} {target[:40]!r}" for (level, target), _ in unknown.most_common(3))
        job.warn(
            f"searches: {unknown.total():,} of {searched.total():,} name no hotel and no place with one, and are not "
            f"used. The commonest: {examples}. If these are the site's own ids, list them in place_aliases."
        )
