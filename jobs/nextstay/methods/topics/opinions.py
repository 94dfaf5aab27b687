"""What each hotel is praised and criticised for, in words."""

import numpy as np
import pyarrow as pa

from nextstay.methods.models.context.reviews import AVERAGE_TEXTS, Reviews
from nextstay.methods.models.data import Floats

TOP_WORDS = 8


def top_words(word_topics: Floats, words: list[str]) -> list[str]:
    """Per topic, the words that are both frequent in it and rarer elsewhere, since "hotel" is frequent in all."""
    relevance = word_topics / np.sqrt(word_topics.sum(axis=1, keepdims=True))
    best = np.argsort(-relevance, axis=0, kind="stable")[:TOP_WORDS]
    return [", ".join(words[word] for word in topic) for topic in best.T]


def hotel_opinions(reviews: Reviews, hotel_ids: pa.Array, topic_words: list[str], per_hotel: int) -> pa.Table:
    """Rows of ``hotel_topics``. A praised topic fills more of the hotel's good reviews than of its bad ones."""
    average = reviews.topics.sum(axis=0) / reviews.topics.sum()
    sums = {polarity: reviews.sums(len(hotel_ids), reviews.polarity == polarity) for polarity in (1, -1)}
    texts = {polarity: sums[polarity].sum(axis=1, keepdims=True) for polarity in sums}
    mixes = {side: (sums[side] + AVERAGE_TEXTS * average) / (texts[side] + AVERAGE_TEXTS) for side in sums}
    tables = []
    for polarity, opinion in ((1, "praised"), (-1, "criticised")):
        shares = sums[polarity] / np.maximum(texts[polarity], 1)
        # A topic counts only if these reviews mention it more than an even share, however rare it is in the others.
        margin = np.where(shares > 1 / len(average), mixes[polarity] - mixes[-polarity], 0)
        best = np.argsort(-margin, axis=1, kind="stable")[:, :per_hotel]
        hotel, place = np.nonzero(np.take_along_axis(margin, best, axis=1) > 0)
        topic = best[hotel, place]
        columns = {
            "hotel_id": hotel_ids.take(hotel),
            "opinion": pa.repeat(opinion, len(hotel)),
            "rank": place + 1,
            "topic_id": topic,
            "top_words": pa.array(topic_words).take(topic),
            "share": np.minimum(shares[hotel, topic], 1),
            "review_count": np.rint(texts[polarity][hotel, 0]),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)
