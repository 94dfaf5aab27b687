"""Content-based filtering: hotels whose attributes resemble those of the member's past hotels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, diags, hstack

from nextstay.methods.models.base import Model
from nextstay.methods.models.data import UNKNOWN, Floats, Hotels, Members
from nextstay.methods.models.model_context import ModelContext
from nextstay.methods.models.popular import booking_shares
from nextstay.methods.models.scores import Scores
from nextstay.settings import Settings

COMMON_SHARE = 0.1  # An attribute of more hotels than this is quicker to multiply as a dense column.
TIE_BREAK = 0.01  # The most that popularity adds to a cosine.


@dataclass(frozen=True)
class Content(Model):
    """The cosine of a hotel's TF-IDF vector and the sum of the member's. Popularity orders hotels that are alike."""

    name = "content"

    vectors: csr_matrix  # Hotels × attributes.
    shares: Floats

    @classmethod
    def missing_input(cls, context: ModelContext) -> str | None:
        return None if _tf_idf(context.hotels, cell_degrees=[0.0001]).nnz else "hotel attributes"

    @classmethod
    def fit(cls, members: Members, context: ModelContext, settings: Settings) -> Self:
        shares = booking_shares(members, context.day, settings.models.recent_popular.half_life_days)
        return cls(_tf_idf(context.hotels, settings.models.content.cell_degrees), shares)

    def rate(self, members: Members) -> Scores:
        is_common, common, rare = self._split
        profiles = _unit_sparse_rows(members.matrix @ self.vectors)
        has_stays = (members.counts > 0).astype(np.float32)
        factors = np.column_stack([profiles[:, is_common].toarray(), has_stays])
        return Scores.of_factors(factors, common).plus(profiles[:, ~is_common], rare)

    @cached_property
    def _split(self) -> tuple[np.ndarray, Floats, csr_matrix]:
        """Returns which attributes are common, hotels × (those and the tie-break), and the others × hotels."""
        attributes = self.vectors.T.tocsr()
        is_common = attributes.getnnz(axis=1) > COMMON_SHARE * len(self.shares)
        tie_break = TIE_BREAK * self.shares / (self.shares.max() or 1)
        return is_common, np.column_stack([self.vectors[:, is_common].toarray(), tie_break]), attributes[~is_common]


def _tf_idf(hotels: Hotels, cell_degrees: list[float]) -> csr_matrix:
    # An amenity can be a count or an area, so each is scaled to at most 1.
    amenities = hotels.amenities.maximum(0)
    amenities.data /= amenities.max(axis=0).toarray().ravel()[amenities.indices] if amenities.nnz else 1
    terms = hstack([*map(_one_hot, _categories(hotels, cell_degrees)), amenities], format="csr")
    return _unit_sparse_rows(terms @ diags(np.log(len(hotels) / np.maximum(terms.sum(axis=0).A1, 1))))


def _categories(hotels: Hotels, cell_degrees: list[float]) -> Iterator[Floats]:
    """Per attribute, a number for each hotel that is equal where hotels are alike, and NaN where it is unknown."""
    for name in ("city", "destination", "region", "country", "brand", "segment", "location_category"):
        codes = getattr(hotels, name)
        yield np.where(codes == UNKNOWN, np.nan, codes)
    yield np.floor(hotels.stars)
    yield np.floor(2 * np.log2(1 + hotels.price))  # Two bands to each doubling.
    for size in cell_degrees:
        row, column = (np.floor(np.asarray(degrees, float) / size) for degrees in (hotels.latitude, hotels.longitude))
        yield row * np.ceil(360 / size + 2) + column


def _one_hot(values: Floats) -> csr_matrix:
    known = np.flatnonzero(~np.isnan(values))
    distinct, column = np.unique(values[known], return_inverse=True)
    return csr_matrix((np.ones(len(known)), (known, column)), shape=(len(values), len(distinct)))


def _unit_sparse_rows(matrix: csr_matrix) -> csr_matrix:
    lengths = np.sqrt(matrix.power(2).sum(axis=1).A1)
    return csr_matrix(diags(1 / np.maximum(lengths, 1e-12)) @ matrix, dtype=np.float32)
