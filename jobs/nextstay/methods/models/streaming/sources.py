"""The three streaming learners as sources of candidates.

At night each one runs through a cluster's stays in order of time. Hourly updates continue it with the new bookings.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.models.base import Model
from nextstay.methods.models.data import Floats, Ints, Members
from nextstay.methods.models.factors import FactorModel
from nextstay.methods.models.histories import later_stays, latest_stays, recency_weights
from nextstay.methods.models.links import RECENT_STAYS
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.scores import Scores
from nextstay.methods.models.streaming.factors import StreamFactors
from nextstay.methods.models.streaming.neighbours import StreamNeighbours
from nextstay.methods.models.streaming.rows import RaggedRows
from nextstay.methods.models.streaming.stream import Stream, first_members
from nextstay.settings import Settings
from nextstay.settings.streaming import AdaImfSettings, DoloresSettings


@dataclass(frozen=True)
class Streaming(Model):
    """A model that can go on learning between nights."""

    config: str  # The model's settings, as JSON.
    last_key: int  # It learnt from the members with a key up to this.

    def follow(self, members: Members, member: Ints, hotel: Ints) -> Self:
        """Returns the model after it has learnt from further bookings, given in order of time.

        ``member`` holds positions in ``members``, who come with their earlier stays. Only members of the night's
        training sample count. Otherwise one day of everyone's bookings would outweigh years of the sample's.
        """
        is_sampled = members.key[member] <= self.last_key
        if not is_sampled.any():
            return self
        rows, member = np.unique(member[is_sampled], return_inverse=True)
        return self._follow(members.take(rows), Stream.of(member, hotel[is_sampled], len(rows), members.hotel_count))

    @abstractmethod
    def _follow(self, members: Members, stream: Stream) -> Self: ...


@dataclass(frozen=True)
class Dolores(Streaming):
    """DOLORES. A member is folded in by replaying their latest stays, which may move them between local models."""

    name = "dolores"

    learner: StreamNeighbours

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        config = settings.models.dolores
        members = first_members(latest_stays(members), config.max_bookings)
        batch, rest = Stream.of_stays(members).split()
        learner, _ = StreamNeighbours.start(batch, config, settings.seed).learn(rest, config)
        return cls(config.model_dump_json(), int(members.key.max(initial=-1)), _without_members(learner, config))

    def rate(self, members: Members) -> Scores:
        return Scores.of_rows(self._folded_in(members).scores(self._config))

    def _follow(self, members: Members, stream: Stream) -> Self:
        learner, _ = self._folded_in(members).learn(stream, self._config)
        return replace(self, learner=_without_members(learner, self._config))

    def _folded_in(self, members: Members) -> StreamNeighbours:
        stream = Stream.of_stays(members.keep_stays(later_stays(members) < RECENT_STAYS))
        return self.learner.learn(stream, self._config, is_static=True)[0]

    @cached_property
    def _config(self) -> DoloresSettings:
        return DoloresSettings.model_validate_json(self.config)


def _without_members(learner: StreamNeighbours, config: DoloresSettings) -> StreamNeighbours:
    pairs = learner.pairs.packed(config.neighbours)
    return replace(learner, pairs=pairs, profiles=RaggedRows.blank(), local_model=np.zeros(0, np.int32))


@dataclass(frozen=True)
class AdaIMF(FactorModel, Streaming):
    """AdaIMF, without its members' vectors.

    A member is folded in as a weighted sum of the mean guest of each of their hotels. Later stays weigh more.
    """

    name = "adaimf"

    guests: Floats  # Known hotels × factors: the mean vector of those who booked it.
    guest_count: Ints  # Per hotel.
    learner: StreamFactors

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        members = latest_stays(members)
        return cls._fit(members, Stream.of_stays(members), settings.models.adaimf, settings.seed)

    @classmethod
    def _fit(cls, members: Members, stream: Stream, config: AdaImfSettings, seed: int) -> Self:
        # The whole past is at hand, so all of it is the first batch. The last pass still ends on the newest bookings.
        learner = StreamFactors.start(stream, config, seed)
        booked = members.matrix.sign()
        kept = _learnt_fields(learner, booked.T @ learner.members, booked.getnnz(axis=0))
        return cls(config.model_dump_json(), int(members.key.max(initial=-1)), members.hotel_count, **kept)

    def member_factors(self, members: Members) -> Floats:
        return _recency(members) @ self._guests

    def _follow(self, members: Members, stream: Stream) -> Self:
        # A member resumes from the mean of their hotels' typical guests. A newcomer starts at random.
        learner = self.learner.grown(len(members), self.hotel_count)
        weights = (_recency(members) @ (self.guest_count > 0))[:, None]
        np.divide(self.member_factors(members), weights, out=learner.members, where=weights > 0)
        learner, _ = learner.learn(stream, AdaImfSettings.model_validate_json(self.config))
        booked = csr_matrix((np.ones(len(stream)), (stream.member, stream.hotel)), members.matrix.shape)
        first_stays = booked.sign() > members.matrix
        sums = self._guests * self.guest_count[:, None] + first_stays.T @ learner.members
        return replace(self, **_learnt_fields(learner, sums, self.guest_count + first_stays.getnnz(axis=0)))

    @cached_property
    def _guests(self) -> Floats:
        return self._for_all_hotels(self.guests)


def _recency(members: Members) -> csr_matrix:
    weights = recency_weights(later_stays(members))
    return csr_matrix((weights, members.hotel, members.starts), members.matrix.shape)


def _learnt_fields(learner: StreamFactors, guest_sums: Floats, guest_count: Ints) -> dict[str, Any]:
    """Returns the fields of ``AdaIMF`` that learning changes."""
    hotels = np.flatnonzero(learner.is_known)
    return {
        "hotels": hotels,
        "vectors": learner.vectors[hotels],
        "guests": (guest_sums / np.maximum(guest_count, 1)[:, None])[hotels].astype(np.float32),
        "guest_count": guest_count,
        "learner": replace(learner, members=learner.members[:0].copy()),
    }


@dataclass(frozen=True)
class CoAwilda(AdaIMF):
    """AdaIMF with topics in the hotels' vectors, so that a hotel that nobody has booked can still be scored."""

    name = "coawilda"

    @classmethod
    def missing_input(cls, context: ModelContext) -> str | None:
        return None if context.streamed_topics else "dated reviews or hotel descriptions"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        members = latest_stays(members)
        stream = Stream.of_stays(members)
        if texts := context.streamed_topics:  # A tuned ranker can outlive the texts that it was tuned with.
            sums = texts.sums(members.hotel_count, np.ones(len(texts.hotel), bool))
            hotels = np.flatnonzero(sums.any(axis=1))
            mixes = sums[hotels] / sums[hotels].sum(axis=1, keepdims=True)
            stream = stream.with_texts(hotels, mixes, np.zeros(len(hotels), int))
        return cls._fit(members, stream, settings.models.coawilda, settings.seed)
