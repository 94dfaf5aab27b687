"""The product of two sparse matrices as dense scores, without SciPy's sparse result in between."""

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix

from nextstay.models.data import Floats, Ints

CsrParts = tuple[Ints, Ints, Floats]


def parts(matrix: csr_matrix) -> CsrParts:
    """Row starts, columns and values for Numba: always of the same types, and unsigned, which indexes faster."""
    starts, columns = (np.asarray(part, np.int32).view(np.uint32) for part in (matrix.indptr, matrix.indices))
    return starts, columns, np.asarray(matrix.data, np.float32)


def dense_product(left: csr_matrix, right: csr_matrix, onto: Floats | None = None) -> Floats:
    """``left @ right``, added in place to ``onto`` if that is given."""
    scores = np.zeros((left.shape[0], right.shape[1]), np.float32) if onto is None else onto
    _add_product(*parts(left), *parts(right), scores)
    return scores


@njit(cache=True, nogil=True)
def _add_product(
    starts: Ints, columns: Ints, values: Floats, right_starts: Ints, right_columns: Ints, right: Floats, scores: Floats
) -> None:
    for row in range(len(scores)):
        for entry in range(starts[row], starts[row + 1]):
            middle, value = columns[entry], values[entry]
            for other in range(right_starts[middle], right_starts[middle + 1]):
                scores[row, right_columns[other]] += value * right[other]
