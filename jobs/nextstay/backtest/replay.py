"""The thesis's prequential protocol: train on 30% of the stream, go on through 20%, then test and learn on the rest."""

import logging
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np

from nextstay.errors import NextstayError
from nextstay.methods.drift.prequential import DEPTH, compare, gains, mcnemar, window_sums
from nextstay.methods.models.data import Ints
from nextstay.methods.models.streaming.factors import StreamFactors
from nextstay.methods.models.streaming.neighbours import StreamNeighbours
from nextstay.methods.models.streaming.popular import popularity_ranks
from nextstay.methods.models.streaming.stream import Stream
from nextstay.resources import read_sql
from nextstay.settings import Settings
from nextstay.steps.drift.texts import TextStream
from nextstay.warehouse.tables import Tables

log = logging.getLogger(__name__)

BASELINE = "most_booked"
WINDOWS = 10  # A sliding window holds this part of the tested bookings.
PLOTTED_POINTS = 200


@dataclass(frozen=True)
class Contender:
    """A method to replay: the settings of one of the three streaming models, with changes."""

    model: str
    twins: tuple[str, ...]  # The plainer ones that the thesis says it beats.
    changes: dict[str, Any] = field(default_factory=dict)
    is_static: bool = False
    detects_drift: bool = True


def contenders(settings: Settings) -> dict[str, Contender]:
    alone, fixed = {"local_models": 0}, {"rate": "fixed"}
    return {
        "knn_static": Contender("dolores", (), alone, is_static=True),
        "knn": Contender("dolores", ("knn_static", BASELINE), alone),
        "knn_window": Contender("dolores", ("knn",), alone | {"window": settings.models.dolores.recent_hotels}),
        "lores": Contender("dolores", ("knn",), {"moves_members": False}),
        "dolores_g": Contender("dolores", ("knn", "lores"), {"global_weight": 0.0}),
        "dolores": Contender("dolores", ("knn_static", "knn", "knn_window", "lores", "dolores_g")),
        "mf_static": Contender("adaimf", (), fixed, is_static=True),
        "imf_positive": Contender("adaimf", ("mf_static",), fixed | {"negatives": 0}),
        "imf": Contender("adaimf", ("mf_static", "imf_positive"), fixed),
        "imf_adadelta": Contender("adaimf", ("mf_static",), {"rate": "adadelta"}),
        "adaimf": Contender("adaimf", ("mf_static", "imf", "imf_adadelta", "knn", BASELINE)),
        "colda": Contender("coawilda", ("imf",), detects_drift=False),
        "coawilda": Contender("coawilda", ("mf_static", "imf", "colda")),
    }


def replay(tables: Tables, settings: Settings, as_of: date, max_bookings: int, repeats: bool) -> dict[str, Any]:
    """The whole result, ready for JSON. docs/methods/drift.md describes it."""
    with tables.connect() as connection:
        stays = connection.sql(read_sql("drift/stream"), params={"max_bookings": max_bookings}).to_arrow_table()
    member, hotel, booked_at = (column.to_numpy() for column in stays.columns)
    stream = Stream.of(member, hotel, member.max(initial=-1) + 1, tables.rows("hotels"))
    stream = stream.with_tests(np.arange(len(stream)) >= len(stream) // 2, repeats)
    if stream.is_tested.sum() < WINDOWS:
        raise NextstayError(
            f"There is too little to replay: of {len(stream):,} stays, the later half has {stream.is_tested.sum()} by "
            "members who had booked before. Use a longer history, or add --repeats to count returns to a hotel."
        )
    texts = TextStream.load(tables, settings, as_of)
    readings = {
        detects: texts.read(settings.drift.awilda.model_copy(update={"detects_drift": detects}), settings.seed)
        for detects in (False, True)
        if texts
    }

    ranks, skipped = {BASELINE: popularity_ranks(stream)[stream.is_tested]}, {}
    for name, contender in contenders(settings).items():
        given = stream
        if contender.model == "coawilda":
            if not texts:
                skipped[name] = "dated reviews or hotel descriptions"
                continue
            arrivals = np.searchsorted(booked_at, texts.written_at)
            given = stream.with_texts(texts.hotel, readings[contender.detects_drift].topics, arrivals)
        log.info("Replaying %s", name)
        ranks[name] = tested_ranks(given, contender, settings)

    twins = {name: contender.twins for name, contender in contenders(settings).items() if name in ranks}
    result: dict[str, Any] = {"bookings": len(stream), "repeats": repeats, "skipped": skipped, "topics": None}
    if texts:
        later = {name: readings[name == "awilda"].likelihood[texts.first_count :] for name in ("online_lda", "awilda")}
        perplexity = {name: float(np.exp(-values.mean())) for name, values in later.items() if len(values)}
        drifts = texts.describe(readings[True].drifts)
        result["topics"] = {"texts": len(texts.hotel), "perplexity": perplexity, "drifts": drifts}
    return result | _summarise(ranks, twins, booked_at[stream.is_tested])


def tested_ranks(stream: Stream, contender: Contender, settings: Settings) -> Ints:
    config = getattr(settings.models, contender.model).model_copy(update=contender.changes)
    kind = StreamNeighbours if contender.model == "dolores" else StreamFactors
    batch, rest = stream.split()
    _, trace = kind.start(batch, config, settings.seed).learn(rest, config, contender.is_static)
    return trace.rank[rest.is_tested]


def _summarise(ranks: dict[str, Ints], twins: dict[str, tuple[str, ...]], booked_at: np.ndarray) -> dict[str, Any]:
    width = len(booked_at) // WINDOWS
    points = np.unique(np.linspace(0, len(booked_at) - width, PLOTTED_POINTS).astype(int))
    models, tests = {}, []
    for name, own in ranks.items():
        measures = gains(own)
        over_time = {
            measure: (window_sums(values, width)[points] / width).tolist() for measure, values in measures.items()
        }
        models[name] = {measure: float(values.mean()) for measure, values in measures.items()} | {
            "over_time": over_time
        }
        for twin in twins.get(name, ()):
            statistics, _ = mcnemar(own <= DEPTH, ranks[twin] <= DEPTH, width)
            test = compare(own, ranks[twin], width) | {"over_time": statistics[points].tolist()}
            tests.append({"model": name, "twin": twin} | test)
    dates = np.datetime_as_string(booked_at[points + width - 1], "D").tolist()
    return {"tested": len(booked_at), "window": width, "dates": dates, "models": models, "tests": tests}
