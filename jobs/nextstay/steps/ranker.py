"""The step that settles how tonight's lists are ranked: by a stored ranker, a new one, or the thesis's routing."""

import hashlib
import json
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from nextstay.errors import NextstayError
from nextstay.memory import release_freed_memory
from nextstay.methods.models.local import EVERYONE
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.registry import MODELS
from nextstay.methods.ranking.examples import Examples, label_window, make_examples, plan_windows, pool, train_window
from nextstay.methods.ranking.features import FALLBACK, FEATURES_VERSION, feature_families
from nextstay.methods.ranking.learning import learn_ranker, untrained_ranker
from nextstay.methods.ranking.lists import Routing
from nextstay.methods.ranking.ranker import Ranker
from nextstay.scoring.arrays import sample_members, trait_codes
from nextstay.scoring.context.load import load_context
from nextstay.settings import Settings
from nextstay.settings.base import suggestion
from nextstay.steps.graph import MODEL_SETTINGS
from nextstay.storage import Location
from nextstay.storage.files import delete_folder, local_copy, replacing
from nextstay.warehouse.tables import Tables

if TYPE_CHECKING:
    from nextstay.night.job import Job


def choose_ranker(job: "Job", age_days: int = 0) -> None:
    """With ``age_days``, a new ranker is trained as it would have been that many days ago."""
    context = load_context(job.tables, job.settings, job.as_of)
    if job.settings.ranker.method == "segments":
        if lack := MODELS["ctrk_plus"].missing_input(context):
            job.skip("ctrk_plus", lack)
        row: dict[str, Any] = {"models": Routing.of_thesis(context).models, "summary": "{}"}
        job.write("ranker", pa.Table.from_pylist([row | dict.fromkeys(["purpose", "trained_as_of", "arrays"])]))
        return
    sources = usable_sources(job.settings, context, job.skip)
    purpose = ranker_purpose(sources, job.settings)
    if stored := job.given.rankers.get(purpose):
        trained_as_of, ranker = stored.trained_as_of, Ranker.from_bytes(stored.path.read_bytes())
    else:
        trained_as_of = date.fromordinal(job.as_of.toordinal() - age_days)
        members = sample_members(job.tables, job.settings.ranker.max_members)
        then = context.before(context.day - age_days)
        plan = plan_windows(members, then, job.settings)
        files = job.map(partial(_label, job.tables, job.settings, job.as_of, sources, job.folder), plan)
        release_freed_memory()  # The windows' models, which are as large as their examples.
        examples = pool(list(map(_load_examples, files))) if files else None
        delete_folder(job.folder / "examples")
        ranker = learn_ranker(examples, sources, job.settings) if examples else untrained_ranker(sources)
    if not is_trained(ranker.summary):
        job.warn(
            f"Too few members booked in the last {job.settings.horizon_days} days, with history before that, to train "
            "a ranker. Lists are own and popular hotels, and scores are not calibrated. A shorter horizon may help."
        )
    elif not is_calibrated(ranker.summary):
        job.warn(
            f"The ranker learnt from less than the horizon of {job.settings.horizon_days} days, as the bookings did "
            "not reach back further. It orders the lists, but scores are not calibrated. A shorter horizon may help."
        )
    summary = json.loads(ranker.summary) | {"global_models": _global_models(ranker, job.tables)}
    row = {"models": ranker.sources, "purpose": purpose, "trained_as_of": trained_as_of, "summary": json.dumps(summary)}
    job.write("ranker", pa.Table.from_pylist([row | {"arrays": ranker.to_bytes()}]))


def _global_models(ranker: Ranker, tables: Tables) -> dict[int, list[str]]:
    """For each of tonight's clusters, the sources whose local model did no better than everyone's in its countries."""
    clusters = tables.arrow("country_clusters")
    cluster, country = clusters["cluster_id"].to_numpy(), trait_codes(clusters["country"]).to_numpy()
    return {
        each: ranker.by_country.global_sources(country[cluster == each], ranker.sources)
        for each in np.setdiff1d(cluster, EVERYONE).tolist()
    }


def is_trained(summary: str) -> bool:
    return json.loads(summary)["stage"] != "untrained"


def is_calibrated(summary: str) -> bool:
    """Whether its chances are for a whole horizon. A summary that does not say is of a ranker that had to have one."""
    return is_trained(summary) and json.loads(summary).get("has_whole_window", True)


def usable_sources(
    settings: Settings,
    context: ModelContext,
    skip: Callable[[str, str], None] = lambda *_: None,
    also: Sequence[str] = (),
) -> list[str]:
    sources = []
    for name in dict.fromkeys([FALLBACK, *settings.ranker.sources, *also]):
        if name not in MODELS:
            setting = "trial_sources" if name in also else "sources"
            raise NextstayError(f"The setting ranker.{setting} names no model with {name!r}.{suggestion(name, MODELS)}")
        if lack := MODELS[name].missing_input(context):
            skip(name, lack)
        else:
            sources.append(name)
    return sources


def ranker_purpose(sources: Sequence[str], settings: Settings) -> str:
    """Names what a ranker is good for. A night with another horizon, other features or other settings needs its own."""
    shaping = settings.model_dump(mode="json", include=set(MODEL_SETTINGS))
    # Without homes, a ranker that was stored before this source existed is as good as ever, and keeps its name.
    shaping["ranker"]["sources"] = [name for name in settings.ranker.sources if name != "home" or name in sources]
    identity = json.dumps([FEATURES_VERSION, list(feature_families(sources)), shaping], sort_keys=True, default=str)
    return f"{settings.horizon_days}-days-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def _label(
    tables: Tables, settings: Settings, as_of: date, sources: Sequence[str], folder: Location, planned: tuple[int, int]
) -> Location:
    """The examples are too many to send back through the JVM, so they are left in a file."""
    day, count = planned
    members, context = sample_members(tables, settings.ranker.max_members), load_context(tables, settings, as_of)
    trained = train_window(label_window(members, context, day), count, sources, settings)
    examples = make_examples(trained, sources, settings)
    with replacing(path := folder / "examples" / f"{day}.npz") as draft, draft.open("wb") as file:
        examples.save(file)
    return path


def _load_examples(path: Location) -> Examples:
    with local_copy(path) as copy, copy.open("rb") as file:
        return Examples.load(file)
