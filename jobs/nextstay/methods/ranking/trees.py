"""LightGBM's trees as arrays, evaluated for many rows at once.

LightGBM walks one row down one tree at a time, and mispredicts a branch at most steps. Small trees are far quicker to
evaluate whole: every split, on a tile of rows, with vector instructions and no branch.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import njit

from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Floats, Ints

TILE = 256


@dataclass(frozen=True)
class Trees(Stored):
    """One row per split, with children before their parent.

    Features are never missing, so missing values get no rule.
    """

    # The feature; the slots of the split, its left child and its right child; whether it is a root.
    # Slots count from 1 within a tree. A leaf has slot 0, which holds zeros.
    splits: Ints
    values: Floats  # The threshold; the left and right leaves' values, or 0 for a child that is a split.

    @classmethod
    def of(cls, tree_info: list[dict[str, Any]]) -> Self:
        """Converts the trees of ``Booster.dump_model()``. The booster must have been trained with ``init_score``."""
        splits, values = [], []

        def add(node: dict[str, Any], is_root: bool = False) -> int:
            if "split_index" not in node:
                return 0
            children = node["left_child"], node["right_child"]
            splits.append((node["split_feature"], node["split_index"] + 1, *map(add, children), is_root))
            # Rounded down, so that a float32 feature falls on the same side as it does of the float64 threshold.
            threshold = np.float32(node["threshold"])
            if float(threshold) > node["threshold"]:
                threshold = np.nextafter(threshold, np.float32(-np.inf))
            values.append((threshold, *(child.get("leaf_value", 0) for child in children)))
            return node["split_index"] + 1

        for tree in tree_info:
            add(tree["tree_structure"], is_root=True)
        return cls(np.array(splits, np.int32).reshape(-1, 5), np.array(values, np.float32).reshape(-1, 3))

    def predict(self, features: Floats) -> Floats:
        total = np.zeros(len(features), np.float32)
        if len(self.splits):
            evaluate(np.asfortranarray(features, np.float32).T, self.splits, self.values, total)
        return total


NO_TREES = Trees.of([])


@njit(cache=True, nogil=True)
def evaluate(features: Floats, splits: Ints, values: Floats, total: Floats) -> None:
    """Writes the sum of all trees' leaf values for each row into ``total``. ``features`` is features × rows.

    Splits come children first, so each one can pick between its two children's finished values, for a tile of rows at
    once. See ``Trees`` for the columns of ``splits`` and ``values``.
    """
    columns = np.zeros((len(features), TILE), np.float32)
    slots, sums = np.zeros((splits[:, 1].max() + 1, TILE), np.float32), np.empty(TILE, np.float32)
    for start in range(0, len(total), TILE):
        count = min(TILE, len(total) - start)
        for feature in range(len(features)):
            given, column = features[feature, start : start + count], columns[feature]
            for row in range(count):
                column[row] = given[row]
        sums.fill(0)
        for split in range(len(splits)):
            feature, own, left, right = splits[split, 0], splits[split, 1], splits[split, 2], splits[split, 3]
            threshold, left_leaf, right_leaf = values[split, 0], values[split, 1], values[split, 2]
            column, result, lefts, rights = columns[feature], slots[own], slots[left], slots[right]
            for row in range(TILE):
                if_left, if_right = lefts[row] + left_leaf, rights[row] + right_leaf
                result[row] = if_left if column[row] <= threshold else if_right
            if splits[split, 4]:
                for row in range(TILE):
                    sums[row] += result[row]
        for row in range(count):  # Assigning a slice would take seconds to compile.
            total[start + row] = sums[row]
