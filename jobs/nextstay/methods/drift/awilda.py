"""AWILDA (algorithm 8): online LDA that is trained again when ADWIN finds that the texts have changed."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix, vstack

from nextstay.imports import IMPORT_LOCK
from nextstay.methods.models.base import Stored
from nextstay.methods.models.data import Floats
from nextstay.methods.topics.lda import topic_mixes
from nextstay.settings.streaming import AwildaSettings

BATCH_TEXTS = 32  # ADWIN looks for a drift, and the topics take a step, each time that this many more have come.
KEPT_TEXTS = 1000  # The most that the topics are trained on at once.
TRAINING_ROUNDS = 15
WORD_PRIOR = 0.05


class TopicDrift(NamedTuple):
    """Positions among the texts that were given. ``began`` is negative if the drift began before the first of them."""

    began: int
    detected: int


class Reading(NamedTuple):
    """What AWILDA found in a run of texts."""

    topics: Floats  # Texts × topics, under the model as it was when each text came.
    likelihood: Floats  # Per text: the log-likelihood per word, under that model.
    drifts: list[TopicDrift]


@dataclass(frozen=True)
class Awilda(Stored):
    model: Floats  # Words × topics. It follows every batch.
    # A copy that changes only at a drift, so that a change in likelihood under it means a change in the texts.
    detector: Floats
    trained_on: int  # How many texts the detector was trained on.
    texts: csr_matrix  # The latest texts since that training, as texts × words.
    # The likelihood of each text since then, under the detector. ADWIN is rebuilt from these, because it could be
    # stored only by pickling.
    likelihoods: Floats

    @classmethod
    def start(cls, batch: csr_matrix, config: AwildaSettings, seed: int) -> Self:
        """Trains on a first batch of texts × words. Every text must have a word, here and in ``learn``."""
        topics = np.random.default_rng(seed).gamma(100, 0.01, (batch.shape[1], config.topics)).astype(np.float32)
        return cls._trained(batch, topics)

    @classmethod
    def _trained(cls, texts: csr_matrix, topics: Floats) -> Self:
        """Trains from the earlier topics, so that a lasting topic keeps its number and members' factors stay valid."""
        texts = texts[-KEPT_TEXTS:]
        for _ in range(TRAINING_ROUNDS):
            topics = WORD_PRIOR + _word_counts(texts, topics)
        return cls(topics, topics, texts.shape[0], texts[:0], np.zeros(0))

    def learn(self, new: csr_matrix, config: AwildaSettings) -> tuple[Self, Reading]:
        with IMPORT_LOCK:  # It takes a second to import, which scoring need not pay.
            from river.drift import ADWIN

        texts, first_new = csr_matrix(vstack([self.texts, new])), self.texts.shape[0]
        reading = Reading(np.zeros((new.shape[0], self.model.shape[1]), np.float32), np.zeros(new.shape[0]), [])
        trained, model, likelihoods = self, self.model, self.likelihoods.tolist()
        adwin = ADWIN(config.false_alarm_chance, clock=BATCH_TEXTS)
        for likelihood in likelihoods:
            adwin.update(likelihood)

        end = first_new
        while end < texts.shape[0]:
            start, end = end, min(end + BATCH_TEXTS - len(likelihoods) % BATCH_TEXTS, texts.shape[0])
            batch, rows = texts[start:end], slice(start - first_new, end - first_new)
            reading.topics[rows], reading.likelihood[rows] = _read(batch, model)
            for likelihood in _read(batch, trained.detector)[1].tolist():
                likelihoods.append(likelihood)
                adwin.update(likelihood)
            if len(likelihoods) % BATCH_TEXTS:
                break
            if config.detects_drift and adwin.drift_detected:
                width = _texts_since_change(np.array(likelihoods))
                reading.drifts.append(TopicDrift(end - width - first_new, end - 1 - first_new))
                trained = self._trained(texts[max(end - width, 0) : end], model)
                model, likelihoods = trained.model, []  # ADWIN, too, starts afresh after a drift.
            else:
                # The step of Hoffman, Blei and Bach, which counts the texts of the training as earlier batches.
                batches = (trained.trained_on + len(likelihoods)) / BATCH_TEXTS
                counts = batches * _word_counts(texts[end - BATCH_TEXTS : end], model)
                model = model + batches**-0.8 * (WORD_PRIOR + counts - model)

        kept = texts[end - min(len(likelihoods), KEPT_TEXTS) :]
        return type(self)(model, trained.detector, trained.trained_on, kept, np.array(likelihoods)), reading


def _texts_since_change(likelihoods: Floats) -> int:
    """Estimates how many texts came after the change, by the split whose two means differ most clearly.

    The window that ADWIN keeps is no guide, since it can still be mostly old texts.
    """
    later = np.arange(1, len(likelihoods))
    excess = np.cumsum(likelihoods[:0:-1] - likelihoods.mean())
    return max(int(later[np.argmax(excess**2 / later / later[::-1])]), BATCH_TEXTS)


def _chances(texts: csr_matrix, topics: Floats) -> tuple[Floats, Floats, Floats]:
    """The texts' mixes, the topics as shares, and the chance that they give each word of each text."""
    mixes, shares = topic_mixes(texts, topics), topics / topics.sum(axis=0)
    return mixes, shares, np.einsum("ij,ij->i", np.repeat(mixes, np.diff(texts.indptr), 0), shares[texts.indices])


def _read(texts: csr_matrix, topics: Floats) -> tuple[Floats, Floats]:
    mixes, _, chances = _chances(texts, topics)
    logs, words = (np.add.reduceat(values, texts.indptr[:-1]) for values in (texts.data * np.log(chances), texts.data))
    return mixes, logs / words


def _word_counts(texts: csr_matrix, topics: Floats) -> Floats:
    """Words × topics: each word of the texts, shared out among the topics."""
    mixes, shares, chances = _chances(texts, topics)
    return shares * (csr_matrix((texts.data / chances, texts.indices, texts.indptr), texts.shape).T @ mixes)
