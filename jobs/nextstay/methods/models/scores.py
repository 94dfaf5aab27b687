"""A model's scores for members × hotels, kept as factors or shared rows until they are needed.

The ranker reads only a few dozen scores of each member. Writing out every source's full matrix for that would make
scoring as slow as the memory.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import Floats, Ints
from nextstay.methods.models.sparse import CsrParts, add_product, add_row, parts


class SharedRows(NamedTuple):
    """Member ``m`` has the row ``table[row[m]]``, which others may share."""

    table: Floats
    row: Ints

    def between(self, first: int, end: int) -> "SharedRows":
        return SharedRows(self.table, self.row[first:end])

    def at(self, member: Ints, hotel: Ints) -> Floats:
        if len(self.table) == 1:
            return self.table[0].take(hotel)
        return self.table.ravel()[self.row[member] * self.table.shape[1] + hotel]


class Product(NamedTuple):
    """A member's factors times a hotel's."""

    members: Floats
    hotels: Floats

    def between(self, first: int, end: int) -> SharedRows:
        table = self.members[first:end] @ self.hotels.T
        return SharedRows(table, np.arange(len(table)))

    def at(self, member: Ints, hotel: Ints) -> Floats:
        return _dots(self.members, self.hotels, member, hotel)


@dataclass(frozen=True)
class Scores:
    """``base + weights @ links``. The second term is sparse, and is zero unless ``plus`` has set it."""

    base: SharedRows | Product
    weights: CsrParts
    links: CsrParts

    @classmethod
    def of_rows(cls, table: Floats, row: Ints | None = None) -> Self:
        """Without ``row``, each member has their own."""
        row = np.arange(len(table)) if row is None else row.astype(np.int64)
        return cls(SharedRows(np.ascontiguousarray(table, np.float32), row), _empty(len(row)), _empty(0))

    @classmethod
    def of_factors(cls, members: Floats, hotels: Floats) -> Self:
        factors = (np.ascontiguousarray(each, np.float32) for each in (members, hotels))
        return cls(Product(*factors), _empty(len(members)), _empty(0))

    @classmethod
    def of_links(cls, weights: csr_matrix, links: csr_matrix) -> Self:
        zeros = cls.of_rows(np.zeros((1, links.shape[1])), np.zeros(weights.shape[0], np.int64))
        return zeros.plus(weights, links)

    def plus(self, weights: csr_matrix, links: csr_matrix) -> Self:
        return replace(self, weights=parts(weights), links=parts(links))

    def dense(self) -> Floats:
        """A new array of members × hotels."""
        table, row = self.base.between(0, len(self.weights[0]) - 1)
        scores = table if isinstance(self.base, Product) else table[row]
        add_product(self.weights, self.links, scores)
        return scores

    def at(self, member: Ints, hotel: Ints, hotel_count: int) -> Floats:
        """For these pairs, which are in order of member."""
        values = self.base.at(member, hotel)
        if len(self.weights[1]):
            _add_at(self.weights, self.links, member, hotel, np.zeros(hotel_count, np.float32), values)
        return values


def _empty(rows: int) -> CsrParts:
    return np.zeros(rows + 1, np.uint32), np.zeros(0, np.uint32), np.zeros(0, np.float32)


@njit(cache=True, nogil=True, fastmath=True)
def _dots(members: Floats, hotels: Floats, member: Ints, hotel: Ints) -> Floats:
    values = np.empty(len(member), np.float32)
    for pair in range(len(member)):
        own, other, total = np.uint32(member[pair]), np.uint32(hotel[pair]), np.float32(0)
        for factor in range(members.shape[1]):
            total += members[own, factor] * hotels[other, factor]
        values[pair] = total
    return values


@njit(cache=True, nogil=True)
def _add_at(weights: CsrParts, links: CsrParts, member: Ints, hotel: Ints, row: Floats, values: Floats) -> None:
    """``row`` is scratch space. Only the entries that are about to be read are cleared."""
    first = 0
    for end in range(1, len(member) + 1):
        if end == len(member) or member[end] != member[first]:
            for pair in range(first, end):
                row[hotel[pair]] = 0
            add_row(weights, links, member[first], row)
            for pair in range(first, end):
                values[pair] += row[hotel[pair]]
            first = end
