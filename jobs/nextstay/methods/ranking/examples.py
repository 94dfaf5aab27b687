"""Labelled examples: features as a run on an earlier day would have had them, labels from the bookings after it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nextstay.memory import release_freed_memory
from nextstay.methods.models.base import Model, Stored
from nextstay.methods.models.data import UNKNOWN, Bools, Floats, Ints, Members, month_of
from nextstay.methods.models.local import EVERYONE, cluster_trips
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.registry import MODELS
from nextstay.methods.ranking.candidates import draw
from nextstay.methods.ranking.features import FALLBACK, LocalModels, describe, describe_members
from nextstay.methods.ranking.hotel_features import HotelFeatures
from nextstay.methods.ranking.lists import blocks, source_quotas
from nextstay.methods.ranking.metrics import accuracy
from nextstay.methods.ranking.scopes import NOT_MEASURED, CountryAccuracy
from nextstay.pool import in_threads
from nextstay.settings import Settings

# Candidates are drawn deeper than a night draws them: it gives more bookings to learn from, and teaches the ranker
# about the weaker hotels that a filtered campaign asks it to score.
TRAINING_DEPTH = 20
COLUMNS_AT_ONCE = 16
RECENT_DAYS = 56  # The recent window's length, or a third of the horizon if that is shorter.
# A longer horizon's whole window begins so long ago that a quarter of the labels are left for the recent one.
LONG_HORIZON_DAYS = 120
FEWEST_EARLY_BOOKERS = 50  # Without a whole window, fewer members would not repay training the sources again.


@dataclass(frozen=True)
class Window:
    """The members as they were known on a day, and what they booked in the horizon that followed."""

    context: ModelContext
    known: Members
    later: Members
    horizons_ago: float

    @property
    def bookers(self) -> Ints:
        return np.flatnonzero(self.later.counts)


@dataclass(frozen=True)
class TrainedWindow:
    """A label window, with the models that were trained on what was known on its first day."""

    window: Window
    rows: Ints  # The members to label.
    sources: list[str]
    local: dict[int, LocalModels]  # With the model of everyone wherever the cluster's own did no better.
    by_country: CountryAccuracy


@dataclass(frozen=True)
class Examples(Stored):
    # Per candidate of a member who booked
    features: Floats
    is_booked: Bools
    booker: Ints  # Numbered from 0, in order.
    # Per member who booked
    booker_key: Ints
    hotels_booked: Ints  # Including the hotels that were not candidates.
    horizons_ago: Floats  # When the member's window began. Under 1, its horizon has not ended yet.
    # Per member, whether they booked or not
    member_features: Floats
    is_active: Bools

    by_country: CountryAccuracy = NOT_MEASURED

    @property
    def is_recent(self) -> Bools:
        """Per member who booked: whether their window is the recent one."""
        return self.horizons_ago <= 1 / 3

    def of_bookers(self, is_kept: Bools) -> "Examples":
        """Keeps the candidates of these members who booked."""
        rows = is_kept[self.booker]
        return replace(
            self,
            features=self.features[rows],
            is_booked=self.is_booked[rows],
            booker=(np.cumsum(is_kept) - 1)[self.booker[rows]],
            booker_key=self.booker_key[is_kept],
            hotels_booked=self.hotels_booked[is_kept],
            horizons_ago=self.horizons_ago[is_kept],
        )


def label_window(members: Members, context: ModelContext, day: int) -> Window:
    """Splits the members' stays into those booked before ``day`` and those booked in the horizon from it.

    Someone who is known only from a later booking was not a member on that day, and is left out. Nothing
    from ``context.day`` on is included.
    """
    population = members.take(np.flatnonzero(members.is_listed | (members.before(day).counts > 0)))
    end = min(day + context.horizon_days, context.day)
    later = population.keep_stays((population.booked_day >= day) & (population.booked_day < end))
    return Window(context.before(day), population.before(day), later, (context.day - day) / context.horizon_days)


def plan_windows(members: Members, context: ModelContext, settings: Settings) -> list[tuple[int, int]]:
    """Returns each window's first day and how many members to label.

    The first is the newest whole horizon. If it has too few members, the last few weeks come next, since they are the
    most like tonight, then the last half horizon, and then older and older ones. If the bookings do not reach back
    beyond one horizon, the later half of their days stands in for it.
    """
    config, history = settings.ranker, context.day - int(members.booked_day.min(initial=context.day))
    length = context.horizon_days if history > context.horizon_days else history // 2
    newest, recent, half = context.day - length, context.day - min(length // 3, RECENT_DAYS), max(1, length // 2)
    if length < context.horizon_days and len(label_window(members, context, newest).bookers) < FEWEST_EARLY_BOOKERS:
        return []
    days = [newest, recent, newest + half, *(newest - step * half for step in range(1, config.windows))]
    plan: list[tuple[int, int]] = []
    wanted = config.max_labelled_members
    for day in days[: config.windows]:
        if not wanted or (day > newest and not plan):
            continue
        leaves_room = day == newest and length > LONG_HORIZON_DAYS and config.windows > 1
        window = label_window(members, context, day)
        count = min(wanted * 3 // 4 if leaves_room else wanted, len(window.bookers))
        if count and len(window.known.hotel):
            plan.append((day, count))
            wanted -= count
    return plan


def with_own_clusters(window: Window, settings: Settings) -> Window:
    """Clusters the countries again from the window's known stays, since tonight's clusters would leak its labels."""
    known = window.known
    countries, country = np.unique(known.country, return_inverse=True)
    trip = window.context.hotels.country[known.hotel] * 12 + month_of(known.stay_day)
    has_country = countries[country[known.owner]] != UNKNOWN
    stay_country = country[known.owner][has_country]
    found = cluster_trips(stay_country, trip[has_country], np.ones(len(stay_country), np.int64), settings)
    cluster = np.full(len(countries), EVERYONE)
    cluster[stay_country] = found[stay_country]
    return replace(window, known=replace(known, cluster=cluster[country]))


def training_members(members: Members, cluster: int) -> Members:
    return members.take(np.flatnonzero(members.has_history & ((members.cluster == cluster) | (cluster == EVERYONE))))


def train_window(
    window: Window,
    count: int,
    sources: Sequence[str],
    settings: Settings,
    is_seen: Callable[[Ints], Bools] | None = None,
) -> TrainedWindow:
    """Trains the sources on what was known, for the first ``count`` members who booked.

    Those members' bookings decide between each cluster's models and everyone's. With ``is_seen``, which is given their
    keys, only some of them do.
    """
    window, rows = with_own_clusters(window, settings), window.bookers[:count]
    context, judges = window.context, rows[is_seen(window.known.key[rows])] if is_seen else rows

    def fitted(cluster: int, names: Sequence[str]) -> tuple[dict[str, Model], HotelFeatures]:
        members = training_members(window.known, cluster)
        models = in_threads(lambda name: MODELS[name].fit(members, context, settings), names)
        return dict(zip(names, models, strict=True)), HotelFeatures.fit(members, context)

    everyone, everyone_features = fitted(EVERYONE, sources)
    own_sources = [name for name in sources if MODELS[name].learns_from_members]

    def measured(models: dict[str, Model], rows: Ints) -> Floats:
        return np.column_stack(
            in_threads(partial(model_ndcg, window, rows, fallback=everyone[FALLBACK]), models.values())
        )

    cluster, of_everyone = window.known.cluster[judges], measured(everyone, judges)
    of_own, local = of_everyone.copy(), {EVERYONE: LocalModels(everyone, everyone_features, everyone_features)}
    for each in np.setdiff1d(window.known.cluster[rows], EVERYONE).tolist():
        (own, hotel_features), is_there = fitted(each, own_sources), cluster == each
        own = everyone | own
        of_own[is_there] = measured(own, judges[is_there])
        gains = (of_own - of_everyone)[is_there].sum(axis=0)
        models = {name: (own if gain > 0 else everyone)[name] for name, gain in zip(sources, gains, strict=True)}
        local[each] = LocalModels(models, hotel_features, everyone_features)
    by_country = CountryAccuracy.of_members(window.known.country[judges], cluster != EVERYONE, of_own, of_everyone)
    return TrainedWindow(window, rows, list(sources), local, by_country)


def model_ndcg(window: Window, rows: Ints, model: Model, fallback: Model) -> Floats:
    """NDCG@10 of one model's own lists, for each of these members who booked. ``fallback`` breaks ties."""
    bookers, later = window.known.take(rows), window.later.take(rows)
    is_open, values = window.context.hotels.is_open(window.context.day), np.zeros(len(rows))
    for block in blocks(bookers, np.zeros(len(rows), np.int64)) if len(rows) else ():
        drawn, booked = draw(bookers.take(block), [fallback, model], [10, 10], is_open, 10), later.take(block)
        order = np.lexsort((*-drawn.standardised.T, drawn.member))
        member, hotel = drawn.member[order], drawn.hotel[order]
        rank, is_hit = 1 + np.arange(len(member)) - member.searchsorted(member), has_booked(booked, member, hotel)
        values[block] = accuracy(member[is_hit], rank[is_hit], np.diff(booked.matrix.indptr), 10)["ndcg"]
    return values


def make_examples(trained: TrainedWindow, sources: Sequence[str], settings: Settings) -> Examples:
    """Draws the candidates of ``sources`` for the window's members, and labels those that were booked."""
    window, local, context = trained.window, trained.local, trained.window.context
    bookers, later = window.known.take(trained.rows), window.later.take(trained.rows)
    quotas = source_quotas(sources, settings.ranker.candidates_per_source, TRAINING_DEPTH)
    allowed = context.hotels.is_open(context.day)

    def of_block(rows: Ints) -> tuple[Floats, Ints, Ints]:
        models_there = local[bookers.cluster[rows[0]]]
        described = describe(bookers.take(rows), context, models_there, quotas, allowed, TRAINING_DEPTH)
        return described.features, rows[described.candidates.member], described.candidates.hotel

    described = in_threads(of_block, blocks(bookers, np.zeros(len(bookers), np.int64)))
    pieces, booker, hotel = map(list, zip(*described, strict=True))
    del described
    order = np.argsort(np.concatenate(booker), kind="stable")
    member, features = np.concatenate(booker)[order], _joined(pieces, order)
    return Examples(
        features=features,
        is_booked=has_booked(later, member, np.concatenate(hotel)[order]),
        booker=member,
        booker_key=bookers.key,
        hotels_booked=np.diff(later.matrix.indptr),
        horizons_ago=np.full(len(bookers), window.horizons_ago),
        member_features=describe_members(window.known, context.day),
        is_active=window.later.counts > 0,
        by_country=trained.by_country.of_sources([trained.sources.index(name) for name in sources]),
    )


def _joined(pieces: list[Floats], order: Ints) -> Floats:
    """The pieces' rows in this order. Nothing in a night is larger, so they are moved and never held twice."""
    joined, end = np.empty((len(order), pieces[0].shape[1]), np.float32), len(order)
    while pieces:
        start = end - len(pieces[-1])
        joined[start:end] = pieces.pop()
        end = start
        release_freed_memory()
    for first in range(0, joined.shape[1], COLUMNS_AT_ONCE):
        columns = joined[:, first : first + COLUMNS_AT_ONCE]
        columns[:] = columns[order]
    return joined


def has_booked(members: Members, member: Ints, hotel: Ints) -> Bools:
    pairs = members.owner.astype(np.int64) * members.hotel_count + members.hotel
    return np.isin(member.astype(np.int64) * members.hotel_count + hotel, pairs)


def pool(windows: Sequence[Examples]) -> Examples:
    """Joins all windows' candidates, but keeps only the first window's rows per member.

    Those rows teach how likely a member is to book at all, which changes faster than tastes do.
    """
    if len(windows) == 1:
        return windows[0]  # The usual case with many members, where a copy of the features would be large.
    offsets = np.cumsum([0, *(len(window.booker_key) for window in windows)])
    pooled = ("features", "is_booked", "booker_key", "hotels_booked", "horizons_ago")
    return replace(
        windows[0],
        by_country=CountryAccuracy.total([window.by_country for window in windows]),
        booker=np.concatenate([window.booker + offset for window, offset in zip(windows, offsets, strict=False)]),
        **{name: np.concatenate([getattr(window, name) for window in windows]) for name in pooled},
    )
