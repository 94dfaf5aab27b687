"""The step that scores earlier published lists against the bookings that followed, and publishes how the models did.

Runs expire long before their horizons end, so a sample of each night's lists is handed on from run to run.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstay.contracts import contract
from nextstay.methods.ranking.metrics import accuracy
from nextstay.methods.ranking.ranker import Ranker
from nextstay.night.job import Job
from nextstay.resources import read_sql
from nextstay.scoring.arrays import key_limit, trait_codes

TRACKED_MEMBERS = 10_000
EVALUATIONS_KEPT = timedelta(365)


def measure_outcomes(job: Job) -> None:
    tracked = job.previous.arrow("tracked_lists", where=pc.field("run_as_of") < job.as_of)
    with job.tables.connect() as connection:
        connection.register("tracked", tracked)
        hits = connection.sql(read_sql("outcomes/hits"), params={"as_of": job.as_of}).to_arrow_table()
        limit = key_limit(TRACKED_MEMBERS, job.tables.rows("members"))
        parameters = {"as_of": job.as_of, "horizon": job.settings.horizon_days, "key_limit": limit}
        tonight = connection.sql(read_sql("outcomes/sample"), params=parameters).to_arrow_table()

    measured = list(_summarise(hits))
    dates = {row["run_as_of"] for row in measured}
    finished = [row for row in job.previous.arrow("list_outcomes").to_pylist() if row["run_as_of"] not in dates]
    job.write("list_outcomes", pa.Table.from_pylist(finished + measured, contract("list_outcomes").arrow_schema))
    still_open = tracked.filter(pc.field("horizon_ends_on") > job.as_of)
    job.write("tracked_lists", pa.concat_tables([still_open, tonight.cast(tracked.schema)]))

    latest = list(_model_accuracy(job))
    evaluated_on, newest = pc.field("evaluated_on"), latest[0]["evaluated_on"] if latest else job.as_of
    is_kept = (evaluated_on >= job.as_of - EVALUATIONS_KEPT) & (evaluated_on < newest)
    earlier = job.previous.arrow("model_accuracy", where=is_kept).to_pylist()
    job.write("model_accuracy", pa.Table.from_pylist(earlier + latest, contract("model_accuracy").arrow_schema))


def _model_accuracy(job: Job) -> Iterator[dict[str, Any]]:
    """The figures that were measured when tonight's ranker was trained."""
    for stored in job.tables.arrow("ranker", where=pc.field("arrays").is_valid()).to_pylist():
        ranker, countries = Ranker.from_bytes(stored["arrays"]), job.tables.arrow("country_clusters")["country"]
        measured = ranker.by_country
        names = dict(zip(trait_codes(countries).to_pylist(), countries.to_pylist(), strict=True))
        for row in np.flatnonzero(np.isin(measured.country, list(names))):
            scopes = {"global": measured.everyone} | ({"local": measured.local} if measured.has_cluster[row] else {})
            for scope, sums in scopes.items():
                for model, total in zip(ranker.sources, sums[row], strict=True):
                    yield {
                        "evaluated_on": stored["trained_as_of"],
                        "model": model,
                        "scope": scope,
                        "country": names[measured.country[row]],
                        "members": measured.members[row],
                        "ndcg": total / measured.members[row],
                    }


def _summarise(hits: pa.Table) -> Iterator[dict[str, Any]]:
    keys = ["run_as_of", "list_name", "days_observed", "is_final"]
    for row in hits.group_by(keys).aggregate([]).sort_by([(key, "ascending") for key in keys]).to_pylist():
        lists = hits.filter((pc.field("run_as_of") == row["run_as_of"]) & (pc.field("list_name") == row["list_name"]))
        ranks, booked = lists["hit_ranks"].combine_chunks(), lists["hotels_booked"].to_numpy()
        metrics = accuracy(ranks.value_parent_indices().to_numpy(), ranks.flatten().to_numpy(), booked, 10)
        yield row | {
            "member_count": len(lists),
            "booker_count": int((booked > 0).sum()),
            "hit_count": len(ranks.flatten()),
            "expected_hit_count": pc.sum(lists["expected_hits"]).as_py(),
            **{f"{name}_at_10": np.nanmean(values) if booked.any() else None for name, values in metrics.items()},
        }
