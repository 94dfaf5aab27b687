"""The step that ranks regions for each member, a part of the members per Spark task."""

from functools import partial
from typing import cast

import numpy as np
import pyarrow as pa

from nextstay.methods.models.cross_domain import Regions
from nextstay.methods.models.data import UNKNOWN, Ints, day_number
from nextstay.methods.models.local import EVERYONE
from nextstay.night.job import Job
from nextstay.scoring.arrays import load_hotels, read_histories, to_members
from nextstay.scoring.context.regions import load_hotel_regions
from nextstay.scoring.stored_models import load_model
from nextstay.storage import Location
from nextstay.warehouse.tables import Tables, write_part

SCORES_PER_BLOCK = 2**22


def rank_destinations(job: Job) -> None:
    if not job.tables.rows("visitor_regions"):
        job.skip("destinations", "check-ins" if job.tables.rows("grid_regions") else "hotel coordinates")
        return
    is_open = load_hotels(job.tables).is_open(day_number(job.as_of))
    offered = np.setdiff1d(load_hotel_regions(job.tables)[is_open], UNKNOWN)
    if not len(offered):
        job.skip("destinations", "open hotel with coordinates")
        return
    depth = min(job.settings.regions.destinations, len(offered))
    parts = list(enumerate(job.tables.files("member_histories")))
    job.map(partial(_rank_part, job.tables, job.folder, offered, depth), parts)
    job.add_written("member_destinations")


def _rank_part(tables: Tables, folder: Location, offered: Ints, depth: int, part: tuple[int, str]) -> None:
    number, file = part
    model = cast(Regions, load_model(tables, EVERYONE, Regions.name))
    # In order of id, so that a lookup of one member skips nearly every row group.
    histories = read_histories(file).sort_by("member_id")
    visited = model.regions_of(to_members(histories, model.hotel_count))
    tastes = model.visitors.tastes_like(visited)
    is_personal = np.count_nonzero(tastes, axis=1) > 0
    tastes[~is_personal] = model.visitors.mean_taste

    best, score = np.empty((len(tastes), depth), np.int64), np.empty((len(tastes), depth), np.float32)
    vectors, block = model.visitors.region_vectors[offered].T, max(1, SCORES_PER_BLOCK // len(offered))
    for start in range(0, len(tastes), block):
        scores = tastes[start : start + block] @ vectors
        rows = np.arange(len(scores))
        for rank in range(depth):
            column = scores.argmax(axis=1)
            best[start + rows, rank], score[start + rows, rank] = offered[column], scores[rows, column]
            scores[rows, column] = -np.inf

    member, region = np.repeat(np.arange(len(tastes)), depth), best.ravel()
    regions = tables.arrow("grid_regions", ["region_index", "grid_region_id", "name"]).sort_by("region_index")
    pairs = visited.tocoo()
    columns = {
        "member_id": histories["member_id"].take(member),
        "rank": np.tile(np.arange(1, depth + 1), len(tastes)),
        "grid_region_id": regions["grid_region_id"].take(region),
        "name": regions["name"].take(region),
        "score": score.ravel(),
        "is_repeat": np.isin(member * len(regions) + region, pairs.row.astype(np.int64) * len(regions) + pairs.col),
        "is_personal": is_personal[member],
    }
    write_part(folder, "member_destinations", number, pa.table(columns))
