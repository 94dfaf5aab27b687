"""``review_topics`` to arrays and back."""

import pyarrow as pa
import pyarrow.compute as pc

from nextstay.methods.models.context.reviews import Reviews
from nextstay.warehouse.tables import Tables

KEY = ("hotel_index", "day", "polarity")


def load_reviews(tables: Tables) -> Reviews | None:
    if not tables.rows("review_topics"):
        return None
    rows = tables.arrow("review_topics").sort_by([(column, "ascending") for column in KEY])
    hotel, day, polarity = (rows[column].to_numpy() for column in KEY)
    return Reviews(hotel, day, polarity, pc.list_flatten(rows["topics"]).to_numpy().reshape(len(rows), -1))


def to_rows(reviews: Reviews) -> pa.Table:
    topics = pa.FixedSizeListArray.from_arrays(reviews.topics.ravel(), reviews.topics.shape[1])
    return pa.table([reviews.hotel, reviews.day, reviews.polarity, topics], names=[*KEY, "topics"])
