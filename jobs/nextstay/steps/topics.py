"""The step `topics`. It needs no Spark: texts are few beside bookings, and are read a batch at a time."""

import logging
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix, vstack

from nextstay.methods.models.context.reviews import Reviews
from nextstay.methods.models.data import Ints
from nextstay.methods.topics.lda import fit_lda, topic_mixes
from nextstay.methods.topics.opinions import hotel_opinions, top_words
from nextstay.methods.topics.words import count_words
from nextstay.night.job import Job
from nextstay.resources import read_sql
from nextstay.scoring.context.topics import KEY, to_rows
from nextstay.settings import Settings

log = logging.getLogger(__name__)


def learn_topics(job: Job) -> None:
    config = job.settings.reviews
    hotels = job.tables.arrow("hotels", ["hotel_index", "hotel_id", "description"]).sort_by("hotel_index")
    if not job.tables.rows("reviews") and hotels["description"].null_count == len(hotels):
        job.skip("topics", "reviews or hotel descriptions")
        return
    with job.tables.connect() as connection:
        texts = connection.sql(read_sql("topics/texts"))
        found = find_topics(texts.to_arrow_reader(config.max_training_texts), job.settings)
    if found is None:
        job.skip("topics", "words that two reviews or descriptions share")
        return
    reviews, topic_words = found
    job.write("review_topics", to_rows(reviews))
    hotel_ids = hotels["hotel_id"].combine_chunks()
    job.write("hotel_topics", hotel_opinions(reviews, hotel_ids, topic_words, config.topics_per_hotel))


def find_topics(batches: Iterable[pa.RecordBatch], settings: Settings) -> tuple[Reviews, list[str]] | None:
    """Learns the topics from the first batch, and sums them over all. Also returns each topic's top words."""
    config = settings.reviews
    vocabulary: dict[str, str] = {}
    keys: list[Ints] = []
    mixes, uses = [], []
    for batch in batches:
        words = count_words(batch["text"], batch["language"], config.stop_words)
        vocabulary = vocabulary or words.vocabulary(config.max_words)
        if not vocabulary:
            break
        counts = words.stem_counts(list(vocabulary))
        has_words = counts.getnnz(axis=1) > 0
        if not keys:
            word_topics = fit_lda(counts[has_words], config.topics, settings.seed)
        keys.append(np.column_stack([batch[column].to_numpy() for column in KEY])[has_words])
        mixes.append(topic_mixes(counts[has_words], word_topics))
        uses.append(counts[has_words].sign())
        log.info("Found the topics of %s texts.", f"{sum(map(len, keys)):,}")
    if not keys:
        return None
    groups, group = np.unique(np.vstack(keys), axis=0, return_inverse=True)
    in_group = csr_matrix((np.ones(len(group), np.float32), (group, np.arange(len(group)))))
    hotel, day, polarity = groups.T
    reviews = Reviews(hotel, day, polarity, in_group @ np.vstack(mixes), in_group @ vstack(uses, format="csr"))
    return reviews, top_words(word_topics, [*vocabulary.values()])
