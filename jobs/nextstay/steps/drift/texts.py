"""A run's texts as a stream for AWILDA, and what it finds in them."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from nextstay.methods.drift.awilda import KEPT_TEXTS, Awilda, Reading, TopicDrift
from nextstay.methods.models.data import Floats, Ints
from nextstay.methods.topics.lda import topic_mixes
from nextstay.methods.topics.words import count_words
from nextstay.resources import read_sql
from nextstay.settings import Settings
from nextstay.settings.streaming import AwildaSettings
from nextstay.warehouse.tables import Tables

FIRST_TEXTS = 0.2  # The share that the topics are first trained on, as in the thesis.
WORDS_NAMED = 6


@dataclass(frozen=True)
class TextStream:
    hotel: Ints
    written_at: np.ndarray
    counts: csr_matrix  # Texts × words.
    words: list[str]

    @classmethod
    def load(cls, tables: Tables, settings: Settings, as_of: date) -> Self | None:
        limits = {"last_day": as_of - timedelta(1), "max_texts": settings.drift.awilda.max_texts}
        with tables.connect() as connection:
            texts = connection.sql(read_sql("drift/texts"), params=limits).to_arrow_table()
        if not len(texts):
            return None
        words = count_words(
            texts["text"].combine_chunks(), texts["language"].combine_chunks(), settings.reviews.stop_words
        )
        if not (vocabulary := words.vocabulary(settings.reviews.max_words)):
            return None
        counts = words.stem_counts(list(vocabulary))
        kept = np.flatnonzero(counts.getnnz(axis=1))
        hotel, written_at = (texts[name].to_numpy()[kept] for name in ("hotel_index", "written_at"))
        return cls(hotel, written_at, counts[kept], list(vocabulary.values()))

    @property
    def first_count(self) -> int:
        return min(int(np.ceil(FIRST_TEXTS * len(self.hotel))), KEPT_TEXTS)

    def read(self, config: AwildaSettings, seed: int) -> Reading:
        """The first texts, which the topics are trained on, have no likelihood."""
        first = self.first_count
        learner = Awilda.start(self.counts[:first], config, seed)
        _, later = learner.learn(self.counts[first:], config)
        return Reading(
            np.vstack([topic_mixes(self.counts[:first], learner.model), later.topics]),
            np.concatenate([np.full(first, np.nan), later.likelihood]),
            [TopicDrift(drift.began + first, drift.detected + first) for drift in later.drifts],
        )

    def describe(self, drifts: list[TopicDrift]) -> list[dict[str, Any]]:
        """Rows of ``topic_drifts``. The texts since a drift began are set against those since the drift before."""
        rows, since = [], 0
        for number, (began, detected) in enumerate(drifts, 1):
            before, after = self._shares(since, began), self._shares(began, detected + 1)
            change = (after - before) / np.sqrt(after + before + 1e-9)
            order = np.argsort(-change, kind="stable")
            rising, falling = order[change[order] > 0], order[change[order] < 0][::-1]
            rows.append(
                {
                    "drift_number": number,
                    "began_on": self.written_at[began].astype("datetime64[D]").item(),
                    "detected_on": self.written_at[detected].astype("datetime64[D]").item(),
                    "text_count": detected + 1 - began,
                    "rising_words": ", ".join(self.words[word] for word in rising[:WORDS_NAMED]),
                    "falling_words": ", ".join(self.words[word] for word in falling[:WORDS_NAMED]),
                }
            )
            since = began
        return rows

    def _shares(self, start: int, end: int) -> Floats:
        uses = np.asarray(self.counts[start:end].sum(axis=0)).ravel()
        return uses / max(uses.sum(), 1)
