"""Reading a run's models and ranker back."""

import json
from functools import lru_cache

import pyarrow.compute as pc

from nextstay.methods.models.base import Model
from nextstay.methods.models.local import EVERYONE
from nextstay.methods.models.registry import MODELS
from nextstay.methods.ranking.features import HotelFeatures, LocalModels
from nextstay.methods.ranking.level import Level
from nextstay.methods.ranking.lists import Routing
from nextstay.methods.ranking.ranker import Ranker
from nextstay.methods.ranking.tuning import with_changes
from nextstay.settings import Settings
from nextstay.storage.parquet import open_parquet, read_parquet
from nextstay.warehouse.tables import Tables

# These are stored among the models, under these names.
HOTEL_FEATURES_NAME = "hotel_facts"
LEVEL_NAME = "level"


def _arrays(tables: Tables, cluster_id: int, name: str) -> bytes:
    where = (pc.field("cluster_id") == cluster_id) & (pc.field("model") == name)
    file = _file_of_each_model(tuple(tables.files("models")))[cluster_id, name]
    return read_parquet([file], columns=["arrays"], filters=where)[0][0].as_py()


@lru_cache(maxsize=1)
def _file_of_each_model(files: tuple[str, ...]) -> dict[tuple[int, str], str]:
    """Each training task wrote its own file, and opening them all for each model would take seconds."""
    listed = ((file, open_parquet(file).read(["cluster_id", "model"]).to_pylist()) for file in files)
    return {(row["cluster_id"], row["model"]): file for file, rows in listed for row in rows}


def has_model(tables: Tables, cluster_id: int, name: str) -> bool:
    return (cluster_id, name) in _file_of_each_model(tuple(tables.files("models")))


def load_model(tables: Tables, cluster_id: int, name: str) -> Model:
    return MODELS[name].from_bytes(_arrays(tables, cluster_id, name))


def load_local_models(tables: Tables, names: list[str], cluster_id: int) -> LocalModels:
    """The cluster's own models, whether or not the lists use them."""
    return _load_models(tables, dict.fromkeys(names, cluster_id), cluster_id)


def load_used_models(tables: Tables, names: list[str], cluster_id: int) -> LocalModels:
    """The models behind the cluster's lists: its own, or everyone's where its own did no better."""
    replaced = global_models(tables).get(cluster_id, [])
    return _load_models(tables, {name: EVERYONE if name in replaced else cluster_id for name in names}, cluster_id)


def global_models(tables: Tables) -> dict[int, list[str]]:
    """Cluster -> the sources for which it uses the model of everyone."""
    summary = json.loads(tables.arrow("ranker", ["summary"])[0][0].as_py())
    return {int(cluster): names for cluster, names in summary.get("global_models", {}).items()}


def _load_models(tables: Tables, trained_on: dict[str, int], cluster_id: int) -> LocalModels:
    features = {
        cluster: HotelFeatures.from_bytes(_arrays(tables, cluster, HOTEL_FEATURES_NAME))
        for cluster in {cluster_id, EVERYONE}
    }
    models = {name: load_model(tables, cluster, name) for name, cluster in trained_on.items()}
    return LocalModels(models, features[cluster_id], features[EVERYONE])


def load_method(tables: Tables) -> Ranker | Routing:
    (row,) = tables.arrow("ranker").to_pylist()
    return Ranker.from_bytes(row["arrays"]) if row["arrays"] else Routing(tuple(row["models"]))


def load_levelled_method(tables: Tables) -> Ranker | Routing:
    """The method as it scores. A run of an earlier release has no level apart from its ranker's own."""
    method = load_method(tables)
    if isinstance(method, Ranker) and has_model(tables, EVERYONE, LEVEL_NAME):
        return Level.from_bytes(_arrays(tables, EVERYONE, LEVEL_NAME)).applied_to(method)
    return method


def with_tuning(settings: Settings, method: Ranker | Routing) -> Settings:
    """The settings that the ranker's sources were tuned to."""
    return with_changes(settings, json.loads(method.tuned_models)) if isinstance(method, Ranker) else settings
