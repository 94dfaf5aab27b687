"""The step that trains the models that tonight's lists use, per cluster, in Spark tasks."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from nextstay.models.data import Members
from nextstay.models.local import EVERYONE
from nextstay.models.registry import MODELS
from nextstay.models.world import World
from nextstay.night.job import Job
from nextstay.ranking.facts import HotelFacts
from nextstay.settings import Settings
from nextstay.training.arrays import key_limit, load_members
from nextstay.training.stored import FACTS, load_method, with_tuning
from nextstay.training.world import load_world
from nextstay.warehouse.tables import Tables, write_part

# Models that the steps for packages and destinations read -> whether they read each cluster's, or only everyone's.
FOR_LATER_STEPS = {"regions": False, "event_tastes": False, "mfev": True}
CLUSTER_SIZES = "SELECT cluster_id, count(*) FILTER (booking_count > 0) FROM member_profiles GROUP BY ALL"


def train(job: Job, also: Sequence[str] = ()) -> None:
    """``also`` names models to train that no list uses, as a backtest wants."""
    method = load_method(job.tables)
    with job.tables.connect() as connection:
        sizes = dict(connection.execute(CLUSTER_SIZES).fetchall())
    tasks = [(cluster, name) for cluster in sizes for name in [FACTS, *method.sources, *also]]
    world = load_world(job.tables, job.settings, job.as_of)
    for name, is_local in FOR_LATER_STEPS.items():
        if not MODELS[name].lacks(world):
            tasks += [(cluster, name) for cluster in (sizes if is_local else [EVERYONE])]
    tasks += [(EVERYONE, name) for name in [FACTS, *also]]
    tasks = sorted(set(tasks), key=lambda task: (-sizes.get(task[0], 0), task))

    sizes[EVERYONE] = sum(sizes.values())
    limits = {cluster: key_limit(job.settings.clusters.max_training_members, size) for cluster, size in sizes.items()}
    trainer = _Trainer(job.tables, with_tuning(job.settings, method), job.as_of, job.folder, limits)
    job.map(trainer.fit, list(enumerate(tasks)))
    job.add_written("models")


@dataclass(frozen=True)
class _Trainer:
    tables: Tables
    settings: Settings
    as_of: date
    folder: Path
    key_limits: dict[int, int]

    def __hash__(self) -> int:
        return hash(self.folder)

    def fit(self, task: tuple[int, tuple[int, str]]) -> None:
        number, (cluster, name) = task
        members, world = _members(self, cluster), _world(self)
        started = time.perf_counter()
        model = HotelFacts.fit(members, world) if name == FACTS else MODELS[name].fit(members, world, self.settings)
        row = {"cluster_id": cluster, "model": name, "member_count": len(members), "arrays": model.to_bytes()}
        write_part(
            self.folder, "models", number, pa.Table.from_pylist([row | {"seconds": time.perf_counter() - started}])
        )


# Spark reuses its Python workers, and consecutive tasks share a cluster.
@lru_cache(maxsize=1)
def _members(trainer: _Trainer, cluster: int) -> Members:
    has_history = (pc.list_value_length(pc.field("hotel")) > 0) | pc.field("search_place").is_valid()
    where = (pc.field("key") <= trainer.key_limits[cluster]) & has_history
    return load_members(trainer.tables, where if cluster == EVERYONE else where & (pc.field("cluster") == cluster))


@lru_cache(maxsize=1)
def _world(trainer: _Trainer) -> World:
    return load_world(trainer.tables, trainer.settings, trainer.as_of)
