"""The trainer behind BPR, BPRx3, CTRk and CTRk+. They differ only in how triples are drawn and in hotels' offsets."""

from typing import NamedTuple

import numpy as np
from numba import njit

from nextstay.methods.models.data import Floats, Ints, Members, aligned_zeros
from nextstay.settings.models import BprSettings

LANES = 16  # Vectors are padded with zeros to a multiple of this, so that every loop over them is whole SIMD steps.
# The most that one step may add to its triple's margin. Without a limit, long vectors overshoot and grow without end.
MAX_MOVE = np.float32(4)


class Sampler(NamedTuple):
    """How to draw a stay's negative: the hotel that the stay's own hotel is taken to be preferred to.

    The negatives that the two shares leave over are drawn uniformly from all hotels.
    """

    recency_share: float  # From the member's own earlier hotels.
    intent_share: float  # From the stay's pool.
    pool: Ints  # Hotels, as often as they were booked.
    pool_start: Ints  # Per stay: its pool is ``pool[pool_start : pool_start + pool_size]``.
    pool_size: Ints


UNIFORM = Sampler(0.0, 0.0, *np.zeros((3, 0), np.uint32))


class Triples(NamedTuple):
    """One triple per stay: its member, its hotel, and a hotel that the member is taken to like less."""

    starts: Ints  # Member ``m`` has the stays ``starts[m]:starts[m + 1]``.
    hotel: Ints  # Per stay.
    negative: Ints  # Per stay. The triple is skipped where this equals ``hotel``.


class Factors(NamedTuple):
    members: Floats  # Members × factors.
    hotels: Floats  # Hotels × factors.
    bias: Floats  # Per hotel.


def train_pairwise(members: Members, config: BprSettings, sampler: Sampler, offset: Floats, seed: int) -> Factors:
    """Stochastic gradient ascent on ln σ(score of the preferred hotel − score of the other).

    A hotel's vector starts at its row of ``offset``, and the penalty pulls it back there instead of to zero.
    """
    width = offset.shape[1]
    # The length of a tuple is part of its type, so Numba compiles the loops for this very width.
    blocks = (0,) * -(-width // LANES)
    own, hotels, padded = (
        aligned_zeros(rows, len(blocks) * LANES) for rows in (len(members), len(offset), len(offset))
    )
    hotels[:, :width] = padded[:, :width] = offset
    factors = Factors(own, hotels, np.zeros(len(offset), np.float32))
    random = np.random.default_rng(seed)
    factors.hotels[:, :width] += 0.1 * random.standard_normal(offset.shape, np.float32)
    stays = members.starts.astype(np.int64), members.hotel.astype(np.uint32)
    for epoch in range(config.epochs):
        rate = np.float32(config.learning_rate * (1 - epoch / config.epochs))
        negative = _draw_negatives(*stays, len(offset), sampler, random.random((2, len(members.hotel)), np.float32))
        _descend(Triples(*stays, negative), factors, padded, rate, np.float32(config.regularisation), blocks)
    return Factors(factors.members[:, :width], factors.hotels[:, :width], factors.bias)


@njit(cache=True, nogil=True)
def _draw_negatives(starts: Ints, hotel: Ints, hotel_count: int, sampler: Sampler, chance: Floats) -> Ints:
    """Draws a negative for each stay (thesis, algorithm 4). Where the draw is not valid, it returns the stay's hotel.

    An earlier hotel of the member is valid if they did not book it then or later. Any other hotel is valid if they
    never booked it. ``chance`` is 2 × stays of uniform numbers: the first row picks the kind of draw, and the second
    the hotel.
    """
    recency_share, intent_share, pool, pool_start, pool_size = sampler
    negative = np.empty(len(hotel), np.uint32)
    latest_stay = np.zeros(hotel_count, np.int64)  # 1 + the latest stay at each hotel, among the members so far.
    for member in range(len(starts) - 1):
        first, end = starts[member], starts[member + 1]
        for stay in range(first, end):
            latest_stay[hotel[stay]] = stay + 1
        for stay in range(first, end):
            kind, where = chance[0, stay], np.float64(chance[1, stay])
            if kind < recency_share and stay > first:
                other = hotel[first + int(where * (stay - first))]
                is_valid = latest_stay[other] <= stay
            else:
                if recency_share <= kind < recency_share + intent_share:
                    other = pool[pool_start[stay] + int(where * pool_size[stay])]
                else:
                    other = np.uint32(where * hotel_count)
                is_valid = latest_stay[other] <= first
            negative[stay] = other if is_valid else hotel[stay]
    return negative


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _descend(
    triples: Triples,
    factors: Factors,
    offset: Floats,
    rate: np.float32,
    regularisation: np.float32,
    blocks: tuple[int, ...],
) -> None:
    """Takes one gradient step on BPR's objective (thesis, equation 2.31) for each triple, changing ``factors``.

    For a member's vector p, a booked hotel i and a negative j, with vectors q, biases b and ``offset`` θ:

        x = p · (q_i − q_j) + b_i − b_j,  s = rate × σ(−x),  d = rate × regularisation
        p += s (q_i − q_j) − d p
        q_i += s p − d (q_i − θ_i),  b_i += s − d b_i,  and the same for j with −s

    ``offset`` is hotels × factors, and there are ``len(blocks) * LANES`` factors. Members are visited in order, so that
    only the small hotel arrays are read at random.
    """
    starts, hotel, negative = triples
    member_vectors, vectors, bias = factors
    width, one, shrink = len(blocks) * LANES, np.float32(1), rate * regularisation
    keep = one - shrink
    for member in range(len(starts) - 1):
        for stay in range(starts[member], starts[member + 1]):
            liked, other = hotel[stay], negative[stay]
            if liked == other:
                continue
            own, up, down = member_vectors[member], vectors[liked], vectors[other]
            margin, squared_gradient = bias[liked] - bias[other], np.float32(2)
            for k in range(width):
                gap = up[k] - down[k]
                margin += own[k] * gap
                squared_gradient += gap * gap + np.float32(2) * own[k] * own[k]
            step = min(rate / (one + np.exp(min(margin, np.float32(30)))), MAX_MOVE / squared_gradient)
            bias[liked] = keep * bias[liked] + step
            bias[other] = keep * bias[other] - step
            up_offset, down_offset = offset[liked], offset[other]
            for k in range(width):
                taste, of_liked, of_other = own[k], up[k], down[k]
                own[k] = keep * taste + step * (of_liked - of_other)
                up[k] = keep * of_liked + shrink * up_offset[k] + step * taste
                down[k] = keep * of_other + shrink * down_offset[k] - step * taste
