"""``review_topics`` to arrays and back."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from nextstay.methods.models.context.reviews import Reviews
from nextstay.methods.models.data import starts_of
from nextstay.warehouse.tables import Tables

KEY = ("hotel_index", "day", "polarity")


def load_reviews(tables: Tables) -> Reviews | None:
    if not tables.rows("review_topics"):
        return None
    rows = tables.arrow("review_topics").sort_by([(column, "ascending") for column in KEY])
    hotel, day, polarity = (rows[column].to_numpy() for column in KEY)
    topics = pc.list_flatten(rows["topics"]).to_numpy().reshape(len(rows), -1)
    return Reviews(hotel, day, polarity, topics, None if rows["words"].null_count else _word_counts(rows["words"]))


def _word_counts(lists: pa.ChunkedArray) -> csr_matrix:
    words, starts = np.array(pc.list_flatten(lists)), starts_of(pc.list_value_length(lists).to_numpy())
    return csr_matrix((np.ones(len(words), np.float32), words, starts))


def to_rows(reviews: Reviews) -> pa.Table:
    assert reviews.words is not None
    topics = pa.FixedSizeListArray.from_arrays(reviews.topics.ravel(), reviews.topics.shape[1])
    counts = reviews.words.sorted_indices().astype(np.int32)
    words = pa.ListArray.from_arrays(starts_of(counts.data)[counts.indptr], counts.indices.repeat(counts.data))
    return pa.table([reviews.hotel, reviews.day, reviews.polarity, topics, words], names=[*KEY, "topics", "words"])
