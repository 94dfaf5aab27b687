"""The step that follows how the topics of reviews change."""

import numpy as np
import pyarrow as pa

from nextstay.contracts import contract
from nextstay.night.job import Job
from nextstay.steps.drift.texts import TextStream


def follow_topics(job: Job) -> None:
    texts = TextStream.load(job.tables, job.settings, job.as_of)
    if texts is None:
        job.skip("topic drifts", "dated reviews or hotel descriptions")
        return
    reading = texts.read(job.settings.drift.awilda, job.settings.seed)
    rows = {
        "text_number": np.arange(len(texts.hotel)),
        "hotel_index": texts.hotel,
        "day": texts.written_at.astype("datetime64[D]").astype(np.int32),
        "topics": pa.FixedSizeListArray.from_arrays(reading.topics.ravel(), reading.topics.shape[1]),
    }
    job.write("streamed_topics", pa.table(rows))
    job.write(
        "topic_drifts", pa.Table.from_pylist(texts.describe(reading.drifts), contract("topic_drifts").arrow_schema)
    )
