"""Drawing each member's candidates from the models' scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from nextstay.methods.models.base import Model
from nextstay.methods.models.data import UNKNOWN, Bools, Floats, Ints, Members, aligned_zeros
from nextstay.methods.models.scores import Product
from nextstay.methods.models.sparse import CsrParts, add_row

SCORES_PER_TILE = 2**18  # Factors are multiplied out this many scores at a time, which stay in the cache.
LANES = 128
GROUPS = LANES // 4


@dataclass(frozen=True)
class Candidates:
    """One row per member and hotel, in order of member."""

    member: Ints
    hotel: Ints
    is_repeat: Bools
    is_drawn_by: Bools  # Rows × models.
    standardised: Floats  # Rows × models.


class ScoreTile(NamedTuple):
    """One model's scores for consecutive members: ``table[table_row[m - first]] + (weights @ links)[m]``."""

    first: int  # The first member.
    table: Floats  # Rows × hotels.
    table_row: Ints  # Per member of the tile.
    weights: CsrParts  # All members × the rows of ``links``.
    links: CsrParts  # Rows × hotels.


class Eligibility(NamedTuple):
    """Which hotels each member has booked, and which hotels may be drawn."""

    past_starts: Ints  # Member ``m`` has booked ``past_hotels[past_starts[m]:past_starts[m + 1]]``, which is sorted.
    past_hotels: Ints
    allowed: Bools  # Per hotel.
    barred: Ints  # The hotels that are not allowed.
    own_allowed: Bools  # Members × hotels: which of the allowed ones each member may get. With no rows, all.


class TopHotels(NamedTuple):
    """What ``_scan`` fills in. Hotels are best first, and an unused slot holds UNKNOWN."""

    new: Ints  # Members × models × the largest quota.
    past: Ints  # Members × models × repeats.
    scales: Floats  # Models × (mean, standard deviation) × members.


def draw(members: Members, models: Sequence[Model], quotas: Sequence[int], allowed: Bools, repeats: int) -> Candidates:
    """Draws each model's best ``quota`` new hotels and best ``repeats`` past ones, among the allowed hotels.

    ``allowed`` has a value per hotel, or else is members × hotels.

    The first model always fills its quota, as does one that ``fills_lists``. The others propose only new hotels that
    score above the member's mean.

    Scores are standardised over all of a member's new hotels, allowed or not, so that a filter changes no score.
    """
    indptr, indices = members.matrix.indptr, members.matrix.indices
    own_allowed = np.zeros((0, 0), bool)
    if allowed.ndim == 2:
        own_allowed, allowed = allowed, np.asarray(allowed.any(axis=0))
    allowed_count = int(allowed.sum())
    repeats = min(repeats, allowed_count, int(np.diff(indptr).max(initial=0)))
    quotas = [min(quota, allowed_count) for quota in quotas]
    best_new = np.full((len(members), len(models), max(quotas)), UNKNOWN, np.int32)
    best_past = np.full((len(members), len(models), repeats), UNKNOWN, np.int32)
    scales = np.empty((len(models), 2, len(members)), np.float32)
    top = TopHotels(best_new, best_past, scales)
    eligibility = Eligibility(indptr, indices, allowed, np.flatnonzero(~allowed).astype(np.uint32), own_allowed)
    row = aligned_zeros(1, -(-members.hotel_count // LANES) * LANES)[0]
    row.fill(-np.inf)
    scores = [model.rate(members) for model in models]
    for position, (own, quota) in enumerate(zip(scores, quotas, strict=True)):
        must_fill = position == 0 or models[position].fills_lists
        tile = max(32, SCORES_PER_TILE // members.hotel_count) if isinstance(own.base, Product) else len(members) or 1
        for first in range(0, len(members), tile):
            scored = ScoreTile(first, *own.base.between(first, first + tile), own.weights, own.links)
            _scan(scored, eligibility, position, quota, must_fill, row, top)

    most = np.count_nonzero(best_new >= 0) + np.count_nonzero(best_past >= 0)
    rows, is_drawn_by = np.empty((3, most), np.int32), np.zeros((most, len(models)), bool)
    count = _merge(best_new, best_past, np.full(members.hotel_count, -1), rows, is_drawn_by)
    member, hotel, is_repeat, is_drawn_by = rows[0, :count], rows[1, :count], rows[2, :count] == 1, is_drawn_by[:count]
    standardised, counts = np.empty((len(models), len(member)), np.float32), np.bincount(member, minlength=len(members))
    for own, (mean, spread), column in zip(scores, scales, standardised, strict=True):
        values = own.at(member, hotel, members.hotel_count)
        # A past hotel can score thousands of standard deviations above the rest. asinh shrinks that and keeps the
        # order.
        column[:] = _asinh((values - mean.repeat(counts)) / spread.repeat(counts))
    return Candidates(member, hotel, is_repeat, is_drawn_by, standardised.T)


def _asinh(values: Floats) -> Floats:
    """Four times as quick as ``np.arcsinh``, which has vector instructions only on processors with AVX-512."""
    return np.copysign(np.log(np.abs(values) + np.sqrt(values * values + 1)), values)


@register_jitable
def _replace_worst(best: Ints, values: Floats, count: int, hotel: int, value: float) -> None:
    """The first ``count`` entries are a heap with the worst on top. Of equal values, the higher hotel is the worse."""
    slot, child = 0, 1
    while child < count:
        other = child + 1
        if other < count and _is_worse(values[other], best[other], values[child], best[child]):
            child = other
        if not _is_worse(values[child], best[child], value, hotel):
            break
        best[slot], values[slot] = best[child], values[child]
        slot, child = child, 2 * child + 1
    best[slot], values[slot] = hotel, value


@njit(cache=True, inline="always")
def _is_worse(value: float, hotel: int, other_value: float, other_hotel: int) -> bool:
    return (value < other_value) | ((value == other_value) & (hotel > other_hotel))


@register_jitable
def _sort_heap(best: Ints, values: Floats) -> None:
    """Puts the best first."""
    for last in range(len(best) - 1, 0, -1):
        hotel, value = best[last], values[last]
        best[last], values[last] = best[0], values[0]
        _replace_worst(best, values, last, hotel, value)


@register_jitable(fastmath={"reassoc", "nsz", "contract"})
def _moments(row: Floats, origin: np.float32) -> tuple[float, float]:
    """Returns the sum and the sum of squares of ``row - origin``."""
    total = squares = np.float32(0)
    for hotel in range(len(row)):
        offset = row[hotel] - origin
        total += offset
        squares += offset * offset
    return float(total), float(squares)


@register_jitable
def _pick(row: Floats, threshold: np.float32, best: Ints, values: Floats, tops: Floats) -> None:
    """Fills ``best`` with the hotels that score highest in ``row``, among those above ``threshold``.

    Hotel h belongs to lane h % LANES. Vector instructions find each lane's maximum, and only the lanes with the highest
    maxima are then searched. ``values`` and ``tops`` are scratch space.
    """
    last = len(best) - 1
    tops.fill(-np.inf)
    for start in range(0, len(row), LANES):
        for lane in range(LANES):
            value = row[np.uint64(start + lane)]
            tops[lane] = value if value > tops[lane] else tops[lane]
    # The k-th best hotel scores at least as much as the k-th best group of four lanes. That bound is found by counting,
    # which needs no branches.
    for group in range(GROUPS):
        tops[LANES + group] = max(tops[group], tops[group + GROUPS], tops[group + 2 * GROUPS], tops[group + 3 * GROUPS])
    least = np.float32(-np.inf)
    for group in range(GROUPS):
        top, as_good = tops[LANES + group], np.int32(0)
        for other in range(GROUPS):
            as_good = np.int32(as_good + np.int32(tops[LANES + other] >= top))
        least = max(least, top if as_good > last else np.float32(-np.inf))

    values.fill(threshold)
    best.fill(UNKNOWN)
    for lane in range(LANES):
        if tops[lane] >= least and tops[lane] > threshold:
            for hotel in range(np.uint32(lane), np.uint32(len(row)), np.uint32(LANES)):
                value = row[hotel]
                if value >= least and _is_worse(values[0], best[0], value, hotel):
                    _replace_worst(best, values, len(best), np.int32(hotel), value)  # type: ignore[arg-type]
    _sort_heap(best, values)


@njit(cache=True, nogil=True)
def _scan(
    scored: ScoreTile, eligibility: Eligibility, model: int, quota: int, must_fill: bool, row: Floats, top: TopHotels
) -> None:
    """Finds one model's best new and past hotels for each member of a tile, and the scale of the member's scores.

    The scale is the mean and standard deviation over the member's new hotels. ``row`` is scratch space for one member's
    scores, padded with -inf to a multiple of LANES.
    """
    first, table, table_row, weights, links = scored
    indptr, indices, allowed, barred, own_allowed = eligibility
    best_new, best_past, scales = top
    hotel_count, repeats = table.shape[1], best_past.shape[2]
    values, tops = np.empty(max(quota, repeats), np.float32), np.empty(LANES + GROUPS, np.float32)
    for member in range(first, first + len(table_row)):
        base, past = table[table_row[member - first]], indices[indptr[member] : indptr[member + 1]]
        for hotel in range(hotel_count):
            row[hotel] = base[hotel]
        add_row(weights, links, member, row)
        first_new = 0
        while first_new < min(len(past), hotel_count - 1) and past[first_new] == first_new:
            first_new += 1
        # Measured from one new hotel's score, so that a constant row has a spread of exactly zero.
        origin = row[first_new]
        values.fill(-np.inf)
        may_get = own_allowed[member] if len(own_allowed) else allowed
        reach = 0.0
        for hotel in past:
            reach = max(reach, abs(row[hotel] - origin))
            if repeats and may_get[hotel] and row[hotel] > values[0]:
                _replace_worst(best_past[member, model], values, repeats, hotel, row[hotel])
            row[hotel] = origin
        _sort_heap(best_past[member, model], values)
        total, squares = _moments(row[:hotel_count], origin)
        new_count = max(hotel_count - len(past), 1)
        mean = origin + total / new_count
        spread = np.sqrt(max(squares / new_count - (total / new_count) ** 2, 0.0))
        scales[model, 0, member] = mean
        scales[model, 1, member] = max(spread, reach * 1e-6) if spread or reach else 1.0

        if not (spread or reach or must_fill):
            best_past[member, model] = UNKNOWN
        if quota and (spread or must_fill):
            threshold = np.float32(-np.inf if must_fill else mean)
            for hotel in past:
                row[hotel] = -np.inf
            if len(own_allowed) or len(barred) > hotel_count // 16:  # One pass of vector instructions is quicker.
                for hotel in range(hotel_count):
                    row[hotel] = row[hotel] if may_get[hotel] else np.float32(-np.inf)
            else:
                for hotel in barred:
                    row[hotel] = -np.inf
            _pick(row, threshold, best_new[member, model, :quota], values, tops)


@njit(cache=True, nogil=True)
def _merge(best_new: Ints, best_past: Ints, row_of: Ints, rows: Ints, is_drawn_by: Bools) -> int:
    """Joins the models' best hotels into one row per member and hotel, and returns the number of rows.

    ``rows`` gets each row's member, its hotel and whether it is a repeat. ``is_drawn_by`` is rows × models. ``row_of``
    is scratch space, with -1 for each hotel.
    """
    count = 0
    for member in range(len(best_new)):
        first_row = count
        for is_repeat, best in enumerate((best_new[member], best_past[member])):
            for model in range(len(best)):
                for hotel in best[model]:
                    if hotel < 0:
                        break
                    if row_of[hotel] < first_row:
                        row_of[hotel] = count
                        rows[0, count], rows[1, count], rows[2, count] = member, hotel, is_repeat
                        count += 1
                    is_drawn_by[row_of[hotel], model] = True
    return count
