"""Recognising the rows of erased members, of whom only the SHA-256 of the id is kept."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextstay.sources.parsing.text import clean_ids, clean_text
from nextstay.sources.rows import computed

# What can stand between an id and the rest of a broken line. The first pattern leaves an id with spaces whole.
_BOUNDARIES = (r"[,;|\t\n]", r"""[\s,;|"']+""")


def is_erased(member_ids: pa.Array, erasures: Collection[str]) -> pa.Array:
    hashes = computed("sha256(member_id)", {"member_id": member_ids})
    return pc.is_in(hashes, pa.array(erasures, pa.string()))


def mentions_erased(broken: pa.Table, erasures: Collection[str]) -> pa.Array:
    """For broken rows, in which an id can have slipped into any column, or share a cell with the rest of the line."""
    found = np.zeros(len(broken), bool)
    for cells in (column.combine_chunks() for column in broken.columns if column.type == pa.string()):
        pieces = [(cells, np.arange(len(cells)))]
        for words in (pc.split_pattern_regex(cells, pattern) for pattern in _BOUNDARIES):
            pieces.append((words.flatten(), pc.list_parent_indices(words).to_numpy()))
        for texts, rows in pieces:
            found[rows[np.asarray(is_erased(clean_ids(clean_text(texts)), erasures))]] = True
    return pa.array(found)
