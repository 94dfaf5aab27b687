"""``streamed_topics`` as the arrays that CoAWILDA reads."""

import numpy as np
import pyarrow.compute as pc

from nextstay.methods.models.context.reviews import Reviews
from nextstay.warehouse.tables import Tables


def load_streamed_topics(tables: Tables) -> Reviews | None:
    if not tables.rows("streamed_topics"):
        return None
    rows = tables.arrow("streamed_topics").sort_by("text_number")
    topics = pc.list_flatten(rows["topics"]).to_numpy().reshape(len(rows), -1)
    return Reviews(rows["hotel_index"].to_numpy(), rows["day"].to_numpy(), np.zeros(len(rows), np.int32), topics)
