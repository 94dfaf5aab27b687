"""Incremental matrix factorisation (thesis, algorithm 5).

AdaIMF's learning rates (algorithm 7) and CoAWILDA's topics (algorithm 9) are options of the same learner.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Bools, Floats, Ints
from nextstay.methods.models.streaming.stream import UNRANKED, BookingArrays, Index, Stream, Texts, padded, rank_of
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
    rate: Floats  # The learning rate that was used for the hotel.


class FactorState(NamedTuple):
    """The arrays of ``StreamFactors`` that the kernel changes in place."""

    members: Floats  # Members × factors.
    vectors: Floats  # Hotels × factors.
    topics: Floats  # Hotels × factors.
    text_count: Ints  # Per hotel.
    is_known: Bools  # Per hotel.
    standing: Floats  # Per hotel.
    squares: Floats  # Hotels × 2.
    queue: Ints  # (Hotels + 1) × 2.


class FactorOptions(NamedTuple):
    schedule: int  # FIXED, ADAPTIVE or ADADELTA.
    negatives: int
    is_static: bool
    learning_rate: np.float32
    rate_boost: np.float32
    decay: np.float32
    regularisation: np.float32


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
    # The booked hotels as a circular linked list of (previous, next), from which negatives are taken in turn. Hotel h
    # is row h + 1, and row 0 is the head of the list.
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
        """Returns the learner after these bookings, and a trace of them. With ``is_static`` it is only tested."""
        learner, count = self.grown(stream.member_count, stream.hotel_count), len(stream)
        trace = FactorTrace(np.full(count, UNRANKED, np.int32), *np.zeros((2, count), np.float32))
        state = FactorState(*(getattr(learner, name) for name in FactorState._fields))
        options = FactorOptions(
            schedule=RATES[config.rate],
            negatives=config.negatives,
            is_static=is_static,
            learning_rate=np.float32(config.learning_rate),
            rate_boost=np.float32(config.rate_boost),
            decay=np.float32(config.decay),
            regularisation=np.float32(config.regularisation),
        )
        _learn(stream.arrays, stream.texts, stream.texts_known, self.booking_count, state, options, trace)
        return replace(learner, booking_count=self.booking_count + count), trace

    def grown(self, member_count: int, hotel_count: int) -> Self:
        """Returns a copy with rows for new members and hotels.

        A new row's random vector depends only on its position, so the result does not depend on how a stream is sliced.
        """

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
    """Moves a row to the back of the queue, or adds it there."""
    before, after = queue[row, 0], queue[row, 1]
    if before >= 0:
        queue[before, 1], queue[after, 0] = after, before
    last = queue[0, 0]
    queue[row, 0], queue[row, 1] = last, 0
    queue[last, 1] = queue[0, 0] = row


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "nsz", "contract"})
def _learn(
    bookings: BookingArrays,
    texts: Texts,
    texts_known: Ints,
    earlier_bookings: int,
    state: FactorState,
    options: FactorOptions,
    trace: FactorTrace,
) -> None:
    """Tests on each booking in turn and then learns from it (thesis, algorithms 5, 7 and 9).

    For a booking of a member with vector p at a hotel with vector q and topics θ, and with regularisation λ:

        e = p · q − 1
        p −= 2 η₀ (e q + λ p)
        q −= 2 η (e p + λ (q − θ))

    η₀ is ``learning_rate``. The hotel's rate η is η₀ too, or AdaDelta's (equations 9.3 to 9.5), or AdaIMF's:

        f = decay × f + (1 − decay) × rank / hotels    (equation 9.11)
        η = η₀ + rate_boost × f    (equation 9.10)

    ``texts_known`` gives, per booking, how many of ``texts`` came before it. Changes ``state``, and fills in ``trace``.
    """
    member_of, hotel_of, is_tested, hidden, past = bookings
    text_hotel, text_topics = texts
    members, vectors, topics, text_count, is_known, standing, squares, queue = state
    schedule, negatives, is_static, base_rate, boost, decay, penalty = options
    ranks, positions, rates = trace
    hotel_count, width = vectors.shape
    one, two = np.float32(1), np.float32(2)  # Plain numbers would make every step double precision.
    scores = np.zeros(hotel_count, np.float32)
    stride, texts_read = max(1, hotel_count // COMPARED_HOTELS), 0
    for count in text_count:
        texts_read += count

    for booking in range(len(member_of)):
        member, hotel = np.uint32(member_of[booking]), np.uint32(hotel_of[booking])
        if booking % READ_AHEAD == 0:
            # Prefetch the next members' vectors by reading both ends of each; the sum itself is never used. Members
            # come in random order, so cache misses would otherwise take most of the time.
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
            for other in range((earlier_bookings + booking) % stride, hotel_count, stride):
                if is_known[other] or other == hotel:
                    compared += 1
                    above += 1 if _dot(members, member, vectors, other) >= own else 0
            positions[booking] = above / compared if compared else standing[hotel]
            standing[hotel] = decay * standing[hotel] + (1 - decay) * positions[booking]
            rate = base_rate + boost * standing[hotel]
        is_known[hotel] = True

        # Negative sampling, as in Vinagre and others: a negative changes the member's vector, and not its own.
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
