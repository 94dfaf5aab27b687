"""The three adaptive learners as models: each runs through a cluster's stays in order of time, and is then frozen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.models.base import Model
from nextstay.models.data import Floats, Members
from nextstay.models.factors import FactorModel
from nextstay.models.histories import latest_stays
from nextstay.models.links import RECENT_STAYS, later_stays
from nextstay.models.streaming.factors import StreamFactors
from nextstay.models.streaming.neighbours import StreamNeighbours
from nextstay.models.streaming.rows import Rows
from nextstay.models.streaming.stream import Stream, first_members
from nextstay.models.world import World
from nextstay.settings import Settings
from nextstay.settings.streaming import AdaImfSettings, DoloresSettings


@dataclass(frozen=True)
class Dolores(Model):
    """A member is folded in by going through their latest stays, and moving between the frozen models on the way."""

    name = "dolores"

    learner: StreamNeighbours
    config: str  # JSON.

    @classmethod
    def fit(cls, members: Members, world: World, settings: Settings) -> Self:
        config = settings.models.dolores
        batch, rest = Stream.of_stays(first_members(latest_stays(members), config.max_bookings)).split()
        learner, _ = StreamNeighbours.start(batch, config, settings.seed).learn(rest, config)
        learner = replace(learner, profiles=Rows.blank(), local_model=np.zeros(0, np.int32))
        return cls(replace(learner, pairs=learner.pairs.packed(config.neighbours)), config.model_dump_json())

    def score(self, members: Members) -> Floats:
        config = DoloresSettings.model_validate_json(self.config)
        stream = Stream.of_stays(members.keep_stays(later_stays(members) < RECENT_STAYS))
        return self.learner.learn(stream, config, is_static=True)[0].scores(config)


@dataclass(frozen=True)
class AdaIMF(FactorModel):
    """Members' vectors are not kept. A member is folded in as the typical guest of their hotels, the latest most."""

    name = "adaimf"

    guests: Floats  # Known hotels × factors: the mean vector of those who booked it.

    @classmethod
    def fit(cls, members: Members, world: World, settings: Settings) -> Self:
        members = latest_stays(members)
        return cls._fit(members, Stream.of_stays(members), settings.models.adaimf, settings.seed)

    @classmethod
    def _fit(cls, members: Members, stream: Stream, config: AdaImfSettings, seed: int) -> Self:
        # The whole past is at hand, so all of it is the first batch. The last pass still ends on the newest bookings.
        learner = StreamFactors.start(stream, config, seed)
        hotels = np.flatnonzero(learner.is_known)
        booked = members.matrix.sign().T.tocsr()[hotels]
        guests = booked @ learner.members / np.maximum(booked.getnnz(axis=1), 1).astype(np.float32)[:, None]
        return cls(members.hotel_count, hotels, learner.vectors[hotels], guests)

    def member_factors(self, members: Members) -> Floats:
        weights = (1 / np.sqrt(1 + later_stays(members))).astype(np.float32)
        return csr_matrix((weights, members.hotel, members.starts), members.matrix.shape) @ self._guests

    @cached_property
    def _guests(self) -> Floats:
        return self._for_all_hotels(self.guests)


@dataclass(frozen=True)
class CoAwilda(AdaIMF):
    """A hotel that nobody has booked is scored by its topics."""

    name = "coawilda"

    @classmethod
    def lacks(cls, world: World) -> str | None:
        return None if world.streamed_topics else "dated reviews or hotel descriptions"

    @classmethod
    def fit(cls, members: Members, world: World, settings: Settings) -> Self:
        members = latest_stays(members)
        stream = Stream.of_stays(members)
        if texts := world.streamed_topics:  # A tuned ranker can outlive the texts that it was tuned with.
            sums = texts.sums(members.hotel_count, np.ones(len(texts.hotel), bool))
            hotels = np.flatnonzero(sums.any(axis=1))
            mixes = sums[hotels] / sums[hotels].sum(axis=1, keepdims=True)
            stream = stream.with_texts(hotels, mixes, np.zeros(len(hotels), int))
        return cls._fit(members, stream, settings.models.coawilda, settings.seed)
