"""Member neighbours (Knnu): what members with much the same hotels have booked."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix

from nextstay.methods.models.base import Model
from nextstay.methods.models.data import Floats, Ints, Members, starts_of
from nextstay.methods.models.histories import hotel_sets, latest_stays, same_sets
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.scores import Scores
from nextstay.methods.models.sparse import CsrParts, parts
from nextstay.settings import Settings


class HistoryIndex(NamedTuple):
    """The arrays of ``KnnMembers`` that the neighbour search reads."""

    histories: CsrParts  # Distinct histories × hotels.
    member_counts: Floats  # Per history.
    list_starts: Ints  # Hotel ``h`` lists the histories ``lists[list_starts[h]:list_starts[h + 1]]``.
    lists: Ints


@dataclass(frozen=True)
class KnnMembers(Model):
    """The share of a member's neighbours who booked each hotel, where a neighbour counts by Jaccard similarity.

    Members with the same hotels are one history with a count. Each hotel lists the histories that weigh most for
    someone who booked it alone, and a member's neighbours are taken evenly from the lists of their hotels. So the work
    for a member does not grow with the number of members.
    """

    name = "knn_members"

    histories: csr_matrix  # Distinct histories × hotels.
    member_counts: Floats  # Per history.
    list_starts: Ints  # Per hotel, into ``lists``.
    lists: Ints  # Histories.
    neighbours: int

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        neighbours = settings.models.knn_members.neighbours
        sets = hotel_sets(latest_stays(members.take(np.flatnonzero(members.counts))))
        first, position = same_sets(sets)
        counts = np.bincount(position, minlength=len(first))
        order = np.argsort(-counts / sets.getnnz(axis=1)[first], kind="stable")
        histories, counts = sets[first[order]], counts[order]

        by_hotel = histories.tocsc()  # Lists each hotel's histories in the order above.
        lengths = np.diff(by_hotel.indptr)
        is_listed = np.arange(by_hotel.nnz) - np.repeat(by_hotel.indptr[:-1], lengths) < neighbours
        used, lists = np.unique(by_hotel.indices[is_listed], return_inverse=True)
        return cls(
            histories=histories[used],
            member_counts=counts[used].astype(np.float32),
            list_starts=starts_of(np.minimum(lengths, neighbours)),
            lists=lists.astype(np.uint32),
            neighbours=neighbours,
        )

    def without(self, members: Members) -> Self:
        """Returns the model without each history that belonged to one of these members and to nobody else."""
        histories, counts = self.histories.copy(), self.member_counts.copy()
        for hotels in hotel_sets(latest_stays(members)):
            shared = (histories @ hotels.T).toarray().ravel()
            is_theirs = (shared == hotels.nnz) & (histories.getnnz(axis=1) == hotels.nnz) & (counts == 1)
            histories.data[np.repeat(is_theirs, histories.getnnz(axis=1))] = 0
            counts[is_theirs] = 0
        histories.eliminate_zeros()
        is_kept = counts[self.lists] > 0
        list_starts = starts_of(is_kept.astype(np.int64))[self.list_starts]
        return type(self)(histories, counts, list_starts, self.lists[is_kept], self.neighbours)

    def rate(self, members: Members) -> Scores:
        index = HistoryIndex(parts(self.histories), self.member_counts, self.list_starts, self.lists)
        shares = _neighbours(parts(hotel_sets(latest_stays(members))), index, self.neighbours)
        return Scores.of_links(csr_matrix(shares, shape=(len(members), self.histories.shape[0])), self.histories)


@njit(cache=True, nogil=True, error_model="numpy")
def _neighbours(booked: CsrParts, index: HistoryIndex, neighbours: int) -> tuple[Floats, Ints, Ints]:
    """Weighs each member's neighbouring histories, as in the thesis's equation 2.12 with Jaccard similarity (2.15).

        weight = members with the history × |own ∩ history| / |own ∪ history|

    ``booked`` is members × hotels. Returns members × histories, as the values, columns and row starts of a CSR matrix
    whose rows sum to 1.
    """
    starts, hotels, _ = booked
    (history_starts, history_hotels, _), member_counts, list_starts, lists = index
    member_count = len(starts) - 1
    most = member_count * neighbours + len(hotels)
    shares, met, met_starts = np.empty(most, np.float32), np.empty(most, np.int32), np.zeros(member_count + 1, np.int32)
    is_own = np.zeros(len(list_starts) - 1, np.int32)
    last_met_by = np.zeros(len(member_counts), np.int32)
    count = 0
    for member in range(member_count):
        own = hotels[starts[member] : starts[member + 1]]
        for hotel in own:
            is_own[hotel] = 1
        total = 0.0
        for hotel in own:
            for history in lists[list_starts[hotel] : list_starts[hotel + 1]][: -(-neighbours // len(own))]:
                if last_met_by[history] == member + 1:
                    continue
                last_met_by[history] = member + 1
                start, end = history_starts[history], history_starts[history + 1]
                shared = 0
                for entry in range(start, end):
                    shared += is_own[history_hotels[entry]]
                weight = member_counts[history] * shared / (len(own) + np.int64(end - start) - shared)
                met[count], shares[count] = history, weight
                count, total = count + 1, total + weight
        for hotel in own:
            is_own[hotel] = 0
        for entry in range(met_starts[member], count):
            shares[entry] /= total
        met_starts[member + 1] = count
    return shares[:count], met[:count], met_starts
