"""The step that clusters countries of residence."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa

from nextstay.methods.models.local import EVERYONE, cluster_trips
from nextstay.night.job import Job
from nextstay.resources import read_sql
from nextstay.warehouse.parts import member_parts
from nextstay.warehouse.tables import Part, Tables


def cluster_countries(job: Job) -> None:
    trips = pa.concat_tables(job.map(partial(_count_trips, job.tables), member_parts(job.tables)))
    trips = trips.group_by(["country", "trip"]).aggregate([("stay_count", "sum")])
    if not len(trips):
        job.skip("local models", "countries of residence")
        return
    names, country = np.unique(trips["country"].to_numpy(), return_inverse=True)
    trip = np.unique(trips["trip"].to_numpy(), return_inverse=True)[1]
    stays = trips["stay_count_sum"].to_numpy()
    booking_count = np.bincount(country, stays).astype(np.int64)
    found = np.where(booking_count > 0, cluster_trips(country, trip, stays, job.settings), EVERYONE)

    previous = job.previous.arrow("country_clusters").to_pylist()
    cluster = keep_ids(
        dict(zip(names, found.tolist(), strict=True)),
        {row["country"]: row["cluster_id"] for row in previous},
        dict(zip(names, booking_count.tolist(), strict=True)),
    )
    columns = {"country": names, "cluster_id": [cluster[name] for name in names], "booking_count": booking_count}
    job.write("country_clusters", pa.table(columns))


def _count_trips(tables: Tables, part: Part) -> pa.Table:
    with tables.connect(part) as connection:
        return connection.sql(read_sql("profiles/trips")).to_arrow_table()


def keep_ids(found: dict[str, int], previous: dict[str, int], weight: dict[str, int]) -> dict[str, int]:
    """Renumber tonight's clusters: each takes the id of the earlier one that it shares most bookings with."""
    shared: Counter[tuple[int, int]] = Counter()
    for country, cluster in found.items():
        shared[cluster, previous.get(country, EVERYONE)] += weight[country]
    ids = {EVERYONE: EVERYONE}
    for (cluster, earlier_id), _ in shared.most_common():
        if cluster not in ids and earlier_id not in ids.values():
            ids[cluster] = earlier_id
    for cluster in sorted(set(found.values()) - set(ids)):
        ids[cluster] = max(*ids.values(), *previous.values(), EVERYONE) + 1
    return {country: ids[cluster] for country, cluster in found.items()}
