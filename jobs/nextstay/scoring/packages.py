"""Packages: pairs of a hotel and a coming event (thesis, chapter 5, module 5).

Campaigns use this as well as the night, so it must work without a JVM.
"""

from collections.abc import Collection, Iterator
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from nextstay.methods.events import picks
from nextstay.methods.models.bpr import BPR
from nextstay.methods.models.data import UNKNOWN, Floats, Ints, Members, day_number, starts_of
from nextstay.methods.models.local import EVERYONE
from nextstay.methods.models.mfev import ENTRIES_PER_BLOCK, EventTastes, MFev
from nextstay.methods.models.model_context import ModelContext
from nextstay.scoring.arrays import load_hotels, to_members
from nextstay.scoring.context.events import days, hotel_order, load_events, positions, venue_order
from nextstay.scoring.stored_models import has_model, load_model
from nextstay.settings import Settings
from nextstay.warehouse.tables import Tables


class Packages:
    """The major events from ``first_day`` to ``last_day`` that have a hotel in reach which is open on their day.

    ``event_ids`` narrows the events, and ``open_by`` the hotels to those that have opened by that earlier day.
    ``histories`` are rows of ``member_histories``. Whoever has no taste for any event on offer gets the biggest.
    """

    def __init__(
        self,
        tables: Tables,
        settings: Settings,
        first_day: date,
        last_day: date,
        event_ids: Collection[str] | None = None,
        open_by: date | None = None,
    ) -> None:
        tables = tables.as_trained("hotels")  # A hotel that an update has added is in no venue's reach yet.
        self._tables, self._settings, self._first_day = tables, settings, first_day
        self._hotels, self._hotel_ids = load_hotels(tables), hotel_order(tables)
        self._hotel_models: dict[int, BPR | None] = {}
        events = tables.arrow("major_events")
        day, venues = days(events["starts_at"]), venue_order(tables)
        is_offered = (day >= day_number(first_day)) & (day <= day_number(last_day))
        if event_ids is not None:
            is_offered &= np.array(pc.is_in(events["event_id"], pa.array(list(event_ids), pa.string())))
        events = events.append_column("venue", pa.array(positions(events["venue_id"], venues))).filter(is_offered)
        events = events.sort_by([(name, "ascending") for name in ("venue", "starts_at", "event_id")])

        # Events × hotels. An entry holds the pair's row in venue_hotels plus one, since a distance can be zero.
        reach = tables.arrow("venue_hotels")
        entries = (positions(reach["venue_id"], venues), positions(reach["hotel_id"], self._hotel_ids))
        by_venue = csr_matrix((np.arange(1, len(reach) + 1), entries), shape=(len(venues), len(self._hotels)))
        pairs = by_venue[events["venue"].to_numpy()]
        pair_day = np.repeat(days(events["starts_at"]), np.diff(pairs.indptr))
        opened, closed = self._hotels.opened_day[pairs.indices], self._hotels.closed_day[pairs.indices]
        pairs.data *= (opened <= (day_number(open_by) if open_by else pair_day)) & (
            (closed == UNKNOWN) | (closed > pair_day)
        )
        pairs.eliminate_zeros()
        has_hotel = np.diff(pairs.indptr) > 0

        self.events: pa.Table = events.filter(has_hotel).drop_columns("venue")
        """Rows of ``major_events``: the biggest venue first, then the soonest."""
        self._by_event: csr_matrix = pairs[has_hotel]
        self._by_hotel: csr_matrix = self._by_event.T.tocsr()
        self._distance_km = reach["distance_km"].to_numpy()
        self.hotel_ids: list[str] = self._hotel_ids.filter(np.diff(self._by_hotel.indptr) > 0).to_pylist()
        """The hotels with one of those events in reach."""

    def tastes(self, histories: pa.Table) -> Floats:
        """Members × ``events``, from 0 to 1. It is 0 without tastes, and for an event that they have a stay for."""
        tastes = np.zeros((len(histories), len(self.events)), np.float32)
        for rows, taste in self._taste_blocks(to_members(histories, len(self._hotels))):
            tastes[rows] = taste
        return tastes

    def near_hotels(self, histories: pa.Table, pairs: pa.Table) -> pa.Table:
        """The rows of ``pairs`` (member_id, hotel_id, …) whose hotel has an event in reach, with the best of them."""
        return self._near_hotels(histories, pairs, self._taste_blocks(to_members(histories, len(self._hotels))))

    def _near_hotels(self, histories: pa.Table, pairs: pa.Table, tastes: Iterator[tuple[Ints, Floats]]) -> pa.Table:
        hotel = positions(pairs["hotel_id"], self._hotel_ids)
        has_event = self._has_event(hotel)
        pairs, hotel = pairs.filter(has_event), hotel[has_event]
        # A member who is not in the histories is numbered after all who are, and so gets no tastes.
        owner = positions(pairs["member_id"], histories["member_id"]) % (len(histories) + 1)
        order = np.argsort(owner, kind="stable")
        starts = starts_of(np.bincount(owner, minlength=len(histories)))
        event = self._by_hotel.indices[self._by_hotel.indptr[hotel]]
        liking = np.zeros(len(pairs), np.float32)
        hotel_pairs = picks.HotelPairs(starts, order, hotel, event, liking)
        for rows, taste in tastes:
            picks.best_near(rows, taste, self._by_hotel.indptr, self._by_hotel.indices, hotel_pairs)
        for name, column in self._describe(hotel, event, liking).items():
            pairs = pairs.append_column(name, column)
        return pairs

    def approaches(self, histories: pa.Table, recommendations: pa.Table, count: int) -> dict[str, pa.Table]:
        """Each member's ``count`` packages by both approaches, which share one pass over the tastes.

        Hotel-centric: the first recommended hotels that have an event in reach, with the best event of each.
        Event-centric: the best events, no two with one headliner, with the best hotel in reach of each. The biggest
        events near the recommended hotels fill the ranks that tastes leave.
        """
        members = to_members(histories, len(self._hotels))
        listed, listed_hotel, starts = self._lists(histories, recommendations)
        event = np.full((len(members), count), UNKNOWN, np.int32)
        hotel, liking = event.copy(), np.zeros(event.shape, np.float32)

        def noting_best_liked() -> Iterator[tuple[Ints, Floats]]:
            for rows, taste in self._taste_blocks(members):
                picks.best_liked(rows, taste, self._acts, event, liking)
                yield rows, taste

        rank = np.arange(len(listed)) - np.repeat(starts[:-1], np.diff(starts)) + 1
        listed = listed.select(["member_id", "hotel_id", "score"]).append_column("rank", pa.array(rank))
        hotel_centric = self._near_hotels(histories, listed.filter(rank <= count), noting_best_liked())

        picks.complete(starts, listed_hotel, self._by_hotel.indptr, self._by_hotel.indices, self._acts, event, hotel)
        self._find_hotels(members, event, hotel)
        member, place = np.nonzero(event != UNKNOWN)
        chosen = hotel[member, place], event[member, place], liking[member, place]
        ids = {"member_id": histories["member_id"].take(member), "hotel_id": self._hotel_ids.take(chosen[0])}
        event_centric = pa.table(ids | {"score": chosen[2], "rank": place + 1} | self._describe(*chosen))
        return {"event_centric": event_centric, "hotel_centric": hotel_centric}

    def _lists(self, histories: pa.Table, recommendations: pa.Table) -> tuple[pa.Table, Ints, Ints]:
        """Returns the recommendations with an event in reach, by member and rank, their hotels, and members' starts."""
        owner = positions(recommendations["member_id"], histories["member_id"])
        hotel = positions(recommendations["hotel_id"], self._hotel_ids)
        kept = np.flatnonzero(self._has_event(hotel) & (owner != UNKNOWN))
        kept = kept[np.lexsort((recommendations["rank"].to_numpy()[kept], owner[kept]))]
        return recommendations.take(kept), hotel[kept], starts_of(np.bincount(owner[kept], minlength=len(histories)))

    def _find_hotels(self, members: Members, event: Ints, hotel: Ints) -> None:
        """Gives a hotel to each event that reaches no recommended one: the best by MFev's BPR, or else the nearest."""
        lacks_hotel = ((event != UNKNOWN) & (hotel == UNKNOWN)).any(axis=1)
        reach, block = self._by_event, max(1, ENTRIES_PER_BLOCK // len(self._hotels))
        distance = self._distance_km[reach.data - 1]
        for cluster in np.unique(members.cluster[lacks_hotel]):
            model = self._hotel_model(int(cluster))
            waiting = np.flatnonzero(lacks_hotel & (members.cluster == cluster))
            for rows in np.split(waiting, range(block, len(waiting), block)):
                shape = (len(rows), len(self._hotels))
                scores = model.score(members.take(rows)) if model else np.zeros(shape, np.float32)
                picks.best_hotels(rows, scores, reach.indptr, reach.indices, distance, event, hotel)

    def _has_event(self, hotel: Ints) -> np.ndarray:
        return (hotel != UNKNOWN) & (np.diff(self._by_hotel.indptr)[hotel] > 0)

    def _describe(self, hotel: Ints, event: Ints, liking: Floats) -> dict[str, pa.Array]:
        pair = np.asarray(self._by_hotel[hotel, event]).ravel() if len(hotel) else np.zeros(0, int)
        return {
            "event_id": self.events["event_id"].take(event),
            "distance_km": pa.array(self._distance_km[pair - 1]),
            "taste": pa.array(liking),
            "is_personal": pa.array(liking > 0),
        }

    def _taste_blocks(self, members: Members) -> Iterator[tuple[Ints, Floats]]:
        if len(self.events):
            yield from self._model.tastes(members, self.events["event_index"].to_numpy())

    @cached_property
    def _model(self) -> EventTastes:
        """The stored model of tastes or, if the run has none, one that uses only shared venues and performers."""
        if stored := self._stored(EVERYONE, EventTastes.name):
            return stored
        context = ModelContext(day_number(self._first_day), 0, self._hotels, events=load_events(self._tables))
        nobody = to_members(self._tables.arrow("member_histories", where=pc.scalar(False)), len(self._hotels))
        return EventTastes.fit(nobody, context, self._settings)

    def _hotel_model(self, cluster_id: int) -> BPR | None:
        if cluster_id not in self._hotel_models:
            mfev = self._stored(cluster_id, MFev.name) or self._stored(EVERYONE, MFev.name)
            self._hotel_models[cluster_id] = mfev and mfev.hotels
        return self._hotel_models[cluster_id]

    def _stored(self, cluster_id: int, name: str) -> Any:
        return load_model(self._tables, cluster_id, name) if has_model(self._tables, cluster_id, name) else None

    @cached_property
    def _acts(self) -> Ints:
        """A number shared by events with the same headliner or, without one, the same title."""
        first = self._tables.arrow("event_performers", where=pc.field("position") == 1)
        headliner = first["performer"].take(pc.index_in(self.events["event_id"], first["event_id"]))
        act = pc.coalesce(headliner, self.events["title"])
        return positions(act, pc.unique(act))
