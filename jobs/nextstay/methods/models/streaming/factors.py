"""Incremental matrix factorisation (algorithm 5), with AdaIMF's rates (7) and CoAWILDA's topics (9) as options."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numba import njit

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Bools, Floats, Ints
from nextstay.methods.models.streaming.stream import UNRANKED, Index, Stream, padded, rank_of
from nextstay.settings.streaming import AdaImfSettings

INITIAL_SPREAD = 0.1
# The adaptive rate needs only a mean of ranks, so a hotel is compared with about this many others, in rotation.
COMPARED_HOTELS = 64
READ_AHEAD = 64
ADADELTA_FLOOR = 1e-6  # Zeiler's ε.
FIXED, ADAPTIVE, ADADELTA = range(3)
RATES = {"fixed": FIXED, "adaptive": ADAPTIVE, "adadelta": ADADELTA}


class FactorTrace(NamedTuple):
    """One value per booking."""

    rank: Ints
    position: Floats  # With adaptive rates: the share of the known hotels that the member ranked as high, or higher.
    rate: Floats  # The hotel's.


@dataclass(frozen=True)
class StreamFactors(Stored):
    seed: int
    booking_count: int
    members: Floats  # Members × factors.
    # Per hotel
    vectors: Floats  # Its topics plus its offset.
    topics: Floats  # The mean of its texts' mixes.
    text_count: Ints
    is_known: Bools  # From a booking or a text.
    standing: Floats  # The running mean of its position: f in equation 9.11.
    squares: Floats  # AdaDelta's running means, of the squared gradient and the squared step.
    # A ring of the booked hotels, as the one before and the one after. Hotel h is row h + 1, and row 0 closes the ring.
    queue: Ints

    @classmethod
    def blank(cls, factors: int, seed: int) -> Self:
        vectors, squares = np.zeros((0, factors), np.float32), np.zeros((0, 2), np.float32)
        per_hotel = (np.zeros(0, np.int32), np.zeros(0, bool), np.zeros(0, np.float32), squares)
        return cls(seed, 0, vectors, vectors, vectors, *per_hotel, np.zeros((1, 2), np.int32))

    @classmethod
    def start(cls, batch: Stream, config: AdaImfSettings, seed: int) -> Self:
        learner = cls.blank(max(config.factors, batch.texts.topics.shape[1]), seed)
        for _ in range(config.passes):
            learner, _ = learner.learn(batch, config)
        return learner

    def learn(self, stream: Stream, config: AdaImfSettings, is_static: bool = False) -> tuple[Self, FactorTrace]:
        """A static learner is tested and learns nothing."""
        learner, count = self.grown(stream.member_count, stream.hotel_count), len(stream)
        trace = FactorTrace(np.full(count, UNRANKED, np.int32), *np.zeros((2, count), np.float32))
        bookings = (stream.member, stream.hotel, stream.is_tested, stream.hidden, stream.past)
        state = [getattr(learner, field.name) for field in fields(learner)[1:]]  # All but the seed, in order.
        numbers = np.array([config.learning_rate, config.rate_boost, config.decay, config.regularisation], np.float32)
        options = (RATES[config.rate], config.negatives, is_static, numbers)
        arguments: list[Any] = [*bookings, stream.texts_known, *stream.texts, *state, *options, *trace]
        _learn(*arguments)
        return replace(learner, booking_count=self.booking_count + count), trace

    def grown(self, member_count: int, hotel_count: int) -> Self:
        """A copy with room for newcomers. A first vector depends on its number alone, not on when room was made."""

        def with_random(vectors: Floats, count: int, kind: int) -> Floats:
            if count <= len(vectors):
                return vectors.copy()
            drawn = np.random.default_rng([self.seed, kind]).standard_normal((count, vectors.shape[1]), np.float32)
            drawn *= INITIAL_SPREAD
            drawn[: len(vectors)] = vectors
            return drawn

        return replace(
            self,
            members=with_random(self.members, member_count, 0),
            vectors=with_random(self.vectors, hotel_count, 1),
            standing=padded(self.standing, hotel_count, 0.5),
            queue=padded(self.queue, hotel_count + 1, -1),
            topics=padded(self.topics, hotel_count),
            text_count=padded(self.text_count, hotel_count),
            is_known=padded(self.is_known, hotel_count),
            squares=padded(self.squares, hotel_count),
        )


@njit(cache=True, inline="always")
def _dot(left: Floats, row: Index, right: Floats, other: Index) -> np.float32:
    total = np.float32(0)
    for factor in range(left.shape[1]):
        total += left[row, factor] * right[other, factor]
    return total


@njit(cache=True, inline="always")
def _to_back(queue: Ints, row: Index) -> None:
    before, after = queue[row, 0], queue[row, 1]
    if before >= 0:
        queue[before, 1], queue[after, 0] = after, before
    last = queue[0, 0]
    queue[row, 0], queue[row, 1] = last, 0
    queue[last, 1] = queue[0, 0] = row


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "nsz", "contract"})
def _learn(
    member_of: Ints,
    hotel_of: Ints,
    is_tested: Bools,
    hidden: Ints,
    past: Ints,
    texts_known: Ints,
    text_hotel: Ints,
    text_topics: Floats,
    clock: int,
    members: Floats,
    vectors: Floats,
    topics: Floats,
    text_count: Ints,
    is_known: Bools,
    standing: Floats,
    squares: Floats,
    queue: Ints,
    schedule: int,
    negatives: int,
    is_static: bool,
    numbers: Floats,
    ranks: Ints,
    positions: Floats,
    rates: Floats,
) -> None:
    base_rate, boost, decay, penalty = numbers[0], numbers[1], numbers[2], numbers[3]
    hotel_count, width = vectors.shape
    one, two = np.float32(1), np.float32(2)  # Plain numbers would make every step double precision.
    scores = np.zeros(hotel_count, np.float32)
    stride, texts_read = max(1, hotel_count // COMPARED_HOTELS), 0
    for count in text_count:
        texts_read += count

    for booking in range(len(member_of)):
        member, hotel = np.uint32(member_of[booking]), np.uint32(hotel_of[booking])
        if booking % READ_AHEAD == 0:
            # Members come in no order, and waiting for each one's vector would take most of the time. Reading both ends
            # of the next ones together brings them into the processor's cache. The sum is of no use.
            for coming in member_of[booking : booking + READ_AHEAD]:
                scores[0] += members[coming, 0] + members[coming, width - 1]
        while texts_read < texts_known[booking] and not is_static:
            about = text_hotel[texts_read]
            text_count[about] += 1
            is_known[about] = True
            for topic in range(text_topics.shape[1]):
                change = (text_topics[texts_read, topic] - topics[about, topic]) / text_count[about]
                topics[about, topic] += change
                vectors[about, topic] += change
            texts_read += 1

        if is_tested[booking]:
            for other in range(hotel_count):
                scores[other] = _dot(members, member, vectors, other) if is_known[other] else -np.inf
            ranks[booking] = rank_of(scores, hotel, past[hidden[booking, 0] : hidden[booking, 1]])
        if is_static:
            continue

        rate = base_rate
        if schedule == ADAPTIVE:
            own, above, compared = _dot(members, member, vectors, hotel), 0, 0
            for other in range((clock + booking) % stride, hotel_count, stride):
                if is_known[other] or other == hotel:
                    compared += 1
                    above += 1 if _dot(members, member, vectors, other) >= own else 0
            positions[booking] = above / compared if compared else standing[hotel]
            standing[hotel] = decay * standing[hotel] + (1 - decay) * positions[booking]
            rate = base_rate + boost * standing[hotel]
        is_known[hotel] = True

        # As in the paper of Vinagre and others, a hotel that stands in as not wanted moves the member alone.
        for _ in range(negatives):
            other = queue[0, 1] - 1
            if other < 0:
                break
            _to_back(queue, other + 1)
            if other != hotel:
                error = _dot(members, member, vectors, other)
                step = min(two * base_rate, one / _dot(vectors, other, vectors, other))
                for k in range(width):
                    members[member, k] -= step * (error * vectors[other, k] + penalty * members[member, k])
        _to_back(queue, hotel + 1)

        # No step goes beyond the one that would remove the whole error, so that no setting can make vectors explode.
        error = _dot(members, member, vectors, hotel) - one
        step = min(two * base_rate, one / _dot(vectors, hotel, vectors, hotel))
        for k in range(width):
            members[member, k] -= step * (error * vectors[hotel, k] + penalty * members[member, k])

        if schedule == ADADELTA:
            squared = 0.0
            for k in range(width):
                squared += (2 * (error * members[member, k] + penalty * (vectors[hotel, k] - topics[hotel, k]))) ** 2
            squares[hotel, 0] = decay * squares[hotel, 0] + (1 - decay) * squared / width
            rate = np.float32(np.sqrt((squares[hotel, 1] + ADADELTA_FLOOR) / (squares[hotel, 0] + ADADELTA_FLOOR)))
            squares[hotel, 1] = decay * squares[hotel, 1] + (1 - decay) * rate**2 * squared / width
        step = min(two * rate, one / (_dot(members, member, members, member) + penalty))
        for k in range(width):
            vectors[hotel, k] -= step * (error * members[member, k] + penalty * (vectors[hotel, k] - topics[hotel, k]))
        rates[booking] = rate
