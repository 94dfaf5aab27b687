"""Drawing each member's candidates from the models' scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from nextstay.models.base import Model
from nextstay.models.data import UNKNOWN, Bools, Floats, Ints, Members

STRIDE = 64


@dataclass(frozen=True)
class Candidates:
    """One row per member and hotel, in order of member."""

    member: Ints
    hotel: Ints
    is_repeat: Bools
    is_drawn_by: Bools  # Rows × models.
    standardised: Floats  # Rows × models.


def draw(members: Members, models: Sequence[Model], quotas: Sequence[int], allowed: Bools, repeats: int) -> Candidates:
    """Each model's best ``quota`` new hotels and best ``repeats`` past ones, among the allowed.

    The first model fills its quota whatever it thinks; the others put forward only hotels that they prefer to some.
    Scores are standardised over all of a member's new hotels, allowed or not, so a filter changes no score.
    """
    indptr, indices = members.matrix.indptr, members.matrix.indices
    allowed_count = int(allowed.sum())
    repeats = min(repeats, allowed_count, int(np.diff(indptr).max(initial=0)))
    quotas = [min(quota, allowed_count) for quota in quotas]
    best_new = np.full((len(members), len(models), max(quotas)), UNKNOWN, np.int32)
    best_past = np.full((len(members), len(models), repeats), UNKNOWN, np.int32)
    scales = np.empty((len(models), len(members), 2))
    scores = [np.ascontiguousarray(model.score(members), np.float32) for model in models]
    for position, quota in enumerate(quotas):
        is_first = position == 0
        _scan(scores[position], indptr, indices, allowed, position, quota, is_first, best_new, best_past, scales)

    member, hotel, is_repeat, is_drawn_by = _merge(best_new, best_past, members.hotel_count)
    standardised = np.empty((len(member), len(models)), np.float32)
    for position in range(len(models)):
        mean, spread = scales[position, member].T
        # A past hotel can stand thousands of deviations above the rest; asinh keeps the order and tames the size.
        standardised[:, position] = np.arcsinh((scores[position][member, hotel] - mean) / spread)
    return Candidates(member, hotel, is_repeat, is_drawn_by, standardised)


@njit(cache=True, inline="always")
def _insert(best: Ints, values: Floats, count: int, hotel: int, value: float) -> None:
    slot = count - 1
    while slot and values[slot - 1] < value:
        best[slot], values[slot] = best[slot - 1], values[slot - 1]
        slot -= 1
    best[slot], values[slot] = hotel, value


@njit(cache=True, fastmath={"reassoc", "nsz", "contract"})
def _moments(row: Floats, origin: np.float32) -> tuple[float, float]:
    total = squares = np.float32(0)
    for hotel in range(len(row)):
        offset = row[hotel] - origin
        total += offset
        squares += offset * offset
    return float(total), float(squares)


@njit(cache=True)
def _pick(row: Floats, allowed: Bools, bar: np.float32, best: Ints, values: Floats) -> None:
    """Fills ``best`` with the allowed hotels that score highest above ``bar``. Of equals, the first wins."""
    values[:] = bar
    for start in range(0, len(row), STRIDE):
        # Most stretches hold no contender, which vector instructions show far sooner than a look at each hotel.
        stretch, contenders = row[start : start + STRIDE], np.int32(0)
        for offset in range(len(stretch)):
            contenders = np.int32(contenders + np.int32(stretch[offset] > bar))
        if contenders:
            for offset in range(len(stretch)):
                if stretch[offset] > bar and allowed[start + offset]:
                    _insert(best, values, len(best), start + offset, stretch[offset])
                    bar = values[len(best) - 1]


@njit(cache=True)
def _scan(
    scores: Floats,
    indptr: Ints,
    indices: Ints,
    allowed: Bools,
    model: int,
    quota: int,
    must_fill: bool,
    best_new: Ints,
    best_past: Ints,
    scales: Floats,
) -> None:
    hotel_count, repeats = scores.shape[1], best_past.shape[2]
    values = np.empty(max(quota, repeats), np.float32)
    past_scores = np.empty(hotel_count, np.float32)
    for member in range(len(scores)):
        row, past = scores[member], indices[indptr[member] : indptr[member + 1]]
        first_new = 0
        while first_new < min(len(past), hotel_count - 1) and past[first_new] == first_new:
            first_new += 1
        # Measured from one new hotel's score, so that a constant row has a spread of exactly zero.
        origin = row[first_new]
        values[:] = -np.inf
        reach = 0.0
        for position, hotel in enumerate(past):
            past_scores[position] = row[hotel]
            reach = max(reach, abs(row[hotel] - origin))
            if repeats and allowed[hotel] and row[hotel] > values[repeats - 1]:
                _insert(best_past[member, model], values, repeats, hotel, row[hotel])
            row[hotel] = origin
        total, squares = _moments(row, origin)
        new_count = max(hotel_count - len(past), 1)
        mean = origin + total / new_count
        spread = np.sqrt(max(squares / new_count - (total / new_count) ** 2, 0.0))
        scales[model, member, 0] = mean
        scales[model, member, 1] = max(spread, reach * 1e-6) if spread or reach else 1.0

        if not (spread or reach or must_fill):
            best_past[member, model] = UNKNOWN
        if quota and (spread or must_fill):
            for hotel in past:
                row[hotel] = -np.inf
            _pick(row, allowed, np.float32(-np.inf if must_fill else mean), best_new[member, model, :quota], values)
        for position, hotel in enumerate(past):
            row[hotel] = past_scores[position]


@njit(cache=True)
def _merge(best_new: Ints, best_past: Ints, hotel_count: int) -> tuple[Ints, Ints, Bools, Bools]:
    most = (best_new >= 0).sum() + (best_past >= 0).sum()
    rows, is_drawn_by = np.empty((3, most), np.int32), np.zeros((most, best_new.shape[1]), np.bool_)
    row_of = np.full(hotel_count, -1)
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
    return rows[0, :count], rows[1, :count], rows[2, :count] == 1, is_drawn_by[:count]
