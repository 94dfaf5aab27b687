"""Latent Dirichlet allocation by online variational Bayes (Hoffman, Blei and Bach).

scikit-learn has the same method, but loops over the texts in Python, which is too slow for every night.
"""

import numpy as np
from numba import njit
from scipy.sparse import csr_matrix

from nextstay.methods.models.data import Floats, Ints
from nextstay.methods.models.sparse import parts

TEXT_PRIOR = 0.1  # α. Below 1, a text is about few topics.
WORD_PRIOR = 0.2  # η.
UPDATES, BATCH_TEXTS = 300, 400
MAX_STEPS, TOLERANCE = 40, 0.02  # A text is done when a step moves under this many words per topic.


def fit_lda(counts: csr_matrix, topic_count: int, seed: int) -> Floats:
    """Words × topics: how often each topic uses each word, from counts of texts × words."""
    random = np.random.default_rng(seed)
    text_count, word_count = counts.shape
    word_topics = random.gamma(100, 0.01, (word_count, topic_count)).astype(np.float32)
    for update in range(UPDATES):
        rows = random.choice(text_count, min(BATCH_TEXTS, text_count), replace=False)
        _, assigned = _assign(counts[rows], word_topics)
        word_topics += (update + 2) ** -0.5 * (WORD_PRIOR + text_count / len(rows) * assigned - word_topics)
    return word_topics


def topic_mixes(counts: csr_matrix, word_topics: Floats) -> Floats:
    """Texts × topics, with rows that sum to 1."""
    text_topics, _ = _assign(counts, word_topics)
    return text_topics / text_topics.sum(axis=1, keepdims=True)


def _assign(counts: csr_matrix, word_topics: Floats) -> tuple[Floats, Floats]:
    """Shares each word of each text out among the topics. Returns the sums by text, with the prior, and by word."""
    # Hoffman and others use exp(E[ln β]) here, which ties a rare word permanently to its first topic. The mean does
    # not.
    affinity = word_topics / word_topics.sum(axis=0)
    text_topics = np.ones((counts.shape[0], affinity.shape[1]), np.float32)
    assigned = np.zeros_like(affinity)
    _expect(*parts(counts), affinity, text_topics, assigned)
    return text_topics, assigned


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _expect(starts: Ints, words: Ints, counts: Floats, affinity: Floats, text_topics: Floats, assigned: Floats) -> None:
    """The E step of online LDA (Hoffman, Blei and Bach, algorithm 2). For each text it repeats, until γ settles:

        φ_wk ∝ exp(digamma(γ_k)) × affinity[w, k]
        γ_k = α + Σ_w count_w × φ_wk

    ``starts``, ``words`` and ``counts`` are a CSR matrix of texts × words. ``text_topics`` (texts × topics) holds γ.
    The last round adds count_w × φ_wk to ``assigned``, which like ``affinity`` is words × topics.
    """
    width = affinity.shape[1]
    weight = np.zeros(width, np.float32)
    total = np.zeros(width, np.float32)
    for text in range(len(text_topics)):
        is_last = False
        for step in range(MAX_STEPS):
            for k in range(width):
                # exp(digamma(x)): a series at x + 3, brought back by digamma(x + 1) = digamma(x) + 1 / x.
                x = text_topics[text, k]
                weight[k] = (x + 2.5 + 1 / (24 * x + 60)) * np.exp(-1 / x - (2 * x + 3) / ((x + 1) * (x + 2)))
                total[k] = 0
            for entry in range(starts[text], starts[text + 1]):
                word, norm = words[entry], np.float32(0)
                for k in range(width):
                    norm += weight[k] * affinity[word, k]
                share = counts[entry] / norm
                for k in range(width):
                    total[k] += share * affinity[word, k]
                if is_last:
                    for k in range(width):
                        assigned[word, k] += share * weight[k] * affinity[word, k]
            moved = np.float32(0)
            for k in range(width):
                updated = np.float32(TEXT_PRIOR) + weight[k] * total[k]
                moved += abs(updated - text_topics[text, k])
                text_topics[text, k] = updated
            if is_last:
                break
            is_last = moved < TOLERANCE * width or step == MAX_STEPS - 2
