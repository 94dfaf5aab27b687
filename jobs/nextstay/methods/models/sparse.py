"""Adds the product of two sparse matrices to dense rows, without building SciPy's sparse result first."""

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import Floats, Ints

CsrParts = tuple[Ints, Ints, Floats]


def parts(matrix: csr_matrix) -> CsrParts:
    """Returns a matrix's row starts, columns and values, for a Numba kernel.

    The types are always the same, so that a kernel is compiled once, and the indices are unsigned, which is faster.
    """
    starts, columns = (np.asarray(part, np.int32).view(np.uint32) for part in (matrix.indptr, matrix.indices))
    return starts, columns, np.asarray(matrix.data, np.float32)


@njit(cache=True, nogil=True, inline="always")
def add_row(left: CsrParts, right: CsrParts, position: int, row: Floats) -> None:
    """Adds one row of ``left @ right`` to ``row``."""
    (starts, columns, values), (right_starts, right_columns, right_values) = left, right
    for entry in range(starts[position], starts[position + 1]):
        middle, value = columns[entry], values[entry]
        for other in range(right_starts[middle], right_starts[middle + 1]):
            row[right_columns[other]] += value * right_values[other]


@njit(cache=True, nogil=True)
def add_product(left: CsrParts, right: CsrParts, onto: Floats) -> None:
    for position in range(len(onto)):
        add_row(left, right, position, onto[position])
